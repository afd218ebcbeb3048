#pragma once

#include <list>
#include <optional>

#include "harness/remote/line.hpp"
#include "harness/remote/messages.hpp"
#include "harness/trial/bench.hpp"

namespace layerbench {

struct RemoteTally {
    loadgen::Tally merged;  ///< Its time runs from the first generator's start to the last one's end.
    std::vector<GeneratorShare> shares;
    Duration cpu_on_this_host{0};
    Duration throttled{0};  ///< The longest that a CPU quota stopped any of them.
    bool client_bound = false;
};

/// The generators of --load-via. Each is `layerbench generate`, run through the user's own command, and
/// calls back to the address that the servers listen on. One that is lost makes the run invalid.
class RemoteGenerators {
public:
    /// The job's generators. The first call starts them.
    static RemoteGenerators& of(const Bench& bench);

    explicit RemoteGenerators(const Bench& bench);

    /// Over all of them, for this load.
    [[nodiscard]] unsigned threads(const LoadSpec& load) const;
    [[nodiscard]] bool any_on_this_host() const;

    /// Shares out the connections to a server. Any earlier ones are closed.
    void aim(const Bench& bench, std::uint16_t port, const loadgen::Workload& workload);
    /// Starts the burst on all at once, and waits for them all.
    RemoteTally run(const Bench& bench, const loadgen::Burst& burst);
    void close_connections(const Bench& bench);

private:
    struct Remote {
        Remote(std::string command, std::string secret, const Launch& launch)
            : via{std::move(command)}, token{std::move(secret)}, process{launch} {}

        std::string via;
        std::string token;
        Process process;
        std::optional<Line> line;
        Greeting greeting;

        unsigned threads = 0;
    };

    void await_calls(const Bench& bench, const Descriptor& listener);
    static void tell(const Bench& bench, Remote& remote, const boost::json::object& order);
    [[noreturn]] static void lose(const Bench& bench, Remote& remote, const std::string& how);

    std::list<Remote> remotes_;
};

}  // namespace layerbench
