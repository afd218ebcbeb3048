#pragma once

#include <string>
#include <string_view>

#include "harness/model/traffic.hpp"

namespace layerbench {

/// One request of an imported file. Its texts are as a profile would have them, so `${` is escaped.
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
};

/// `text` with nothing that a profile would take for `${NAME}`.
std::string as_literal(std::string_view text);

/// The `host:port` of a URL, in lower case. Empty for a path.
std::string host_of(std::string_view url);

/// Whether it is a path, an HTTP URL, or one that lacks only its scheme.
bool is_http_target(std::string_view text);

/// Whether it is a word that could be a method.
bool is_method_name(std::string_view word);

/// Takes out of a request what belongs to the recording: the host, and headers that would be stale or wrong.
/// Each cookie, token and password becomes a `${NAME}`.
void clean_request(RequestSpec& request);

}  // namespace layerbench
