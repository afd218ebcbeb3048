#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "harness/model/traffic.hpp"

namespace layerbench {

/// One request of an imported file. Its texts are as a profile would have them: a literal `${` is escaped,
/// and a `{name}` in the path is a gap that the user must fill.
struct SeenRequest {
    RequestSpec request;  ///< The path may still be a whole URL.
    int status = 0;       ///< Of its reply, where the file gives that.
    std::size_t line = 0;
};

/// Takes what a reader finds.
class RequestSink {
public:
    virtual ~RequestSink() = default;

    virtual void add(SeenRequest seen) = 0;
    /// `what` reads on from a number of requests, as in "that failed". `line` is 0 where it is not known.
    virtual void leave_out(const std::string& what, std::size_t line) = 0;
    /// A sentence for the user. It is said once, however often it is given.
    virtual void note(const std::string& sentence) = 0;
};

/// Whether it is a word that could be a method.
bool is_method_name(std::string_view word);

/// The method that a field of a record gives, in capitals. Empty if it is none.
std::string method_in(std::string_view field);

/// Why it cannot be sent again, in the words that `leave_out` takes.
std::optional<std::string> why_unreplayable(const SeenRequest& seen);

/// Takes out of a request what belongs to the recording: the host, and headers that would be stale or wrong.
/// Each secret becomes a `${NAME}`. Returns the names of the dropped headers that a server may act on.
std::set<std::string> clean_request(RequestSpec& request);

}  // namespace layerbench
