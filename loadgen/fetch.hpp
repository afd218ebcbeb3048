#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "loadgen/tally.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

class Worker;

/// The replies to a visit, as far as it got. They are not checked, but a wrong one is the last.
struct Visit {
    std::vector<Fetched> replies;
    std::optional<Fault> fault;        ///< What kept the next from coming.
    std::vector<std::string> secrets;  ///< Of a login.

    /// Its own fault, or else what is wrong with its last reply.
    [[nodiscard]] std::optional<Fault> first_fault(const Scenario& scenario) const;
    [[nodiscard]] bool is_about_last_reply(const Fault& found) const {
        return !fault || found.kind == Fault::Kind::capture;
    }
};

/// One user who makes one visit at a time, and keeps the replies whole.
class Fetcher {
public:
    Fetcher(Endpoint endpoint, Workload workload);
    Fetcher(Fetcher&&) = delete;
    ~Fetcher();

    Visit log_in();

    /// The same seed gives the variables the same values. It is on a new connection, unless the user has
    /// logged in.
    Visit visit(unsigned entry, std::uint64_t seed);

private:
    Visit take(Tally tally);

    Endpoint endpoint_;
    Workload workload_;
    std::vector<Fetched> replies_;
    std::unique_ptr<Worker> worker_;
};

/// Sends the workload's first request once, on a new connection. The reply is not checked.
std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, Workload workload);

}  // namespace layerbench::loadgen
