#pragma once

#include <functional>
#include <stdexcept>

#include "harness/measure/checks/check_steps.hpp"
#include "loadgen/stepped_clients.hpp"

// What the steps of the `clients` check share.
namespace layerbench {

/// How much of a reply a slow reader takes unread.
inline constexpr unsigned narrow_window_bytes = 4096;

/// A server did not bear a step. The message reads on from its name.
class ClientFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

[[noreturn]] void fail_clients(const loadgen::Fault& fault);

/// A step can tell nothing of a server. The message is the reason.
class UnfitStep : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// How long a client waited.
struct Wait {
    Duration time{0};
    bool gave_up = false;
};

/// One server's clients in one step, who are all one user.
class Clientele {
public:
    Clientele(CheckedServer& checked, const ClientPlan& plan);

    [[nodiscard]] CheckedServer& checked() const { return checked_; }
    [[nodiscard]] const ProcessTree& tree() const { return checked_.server->tree(); }

    /// How many may be awkward at once. A small pool keeps a thread for one more client.
    [[nodiscard]] unsigned few(unsigned most = 8) const {
        return plan_.affordable(std::max(checked_.safe_connections(most + 1), 2U) - 1);
    }

    /// For one request at a time on each connection.
    [[nodiscard]] loadgen::Workload workload() const;

    /// With no connection yet.
    [[nodiscard]] loadgen::SteppedClients clients(loadgen::Workload workload) const;

    /// Connections that have their handshakes behind them, at a server that is at rest.
    [[nodiscard]] loadgen::SteppedClients connected(unsigned count, loadgen::Workload workload) const;

    /// Throws ClientFailure unless all that they asked for is answered correctly.
    void finish(loadgen::SteppedClients& clients) const;

    /// Of an ordinary client, from connecting to its reply. One that is turned away gives up too.
    [[nodiscard]] Wait wait_of_newcomer(Duration patience) const;

    /// The longest of so many newcomers that each thread is likely to get one.
    [[nodiscard]] Wait longest_wait() const;

    /// Waits until the server sleeps, for no longer than this.
    void let_rest(Duration limit) const;

    /// Its CPU time, once it has done what it had to.
    [[nodiscard]] double cpu_ns() const;

    void add(Metric metric, double value) const { checked_.series[metric].values.push_back(value); }
    void add(Metric metric, Wait wait) const;

    /// What it holds once it has served this entry to one ordinary client, and so has made what all clients
    /// share.
    [[nodiscard]] Footprint footprint_after(unsigned entry) const;

    /// What it has grown by since `before`, for each of so many clients.
    void add_memory(Metric metric, const Footprint& before, unsigned clients) const;

private:
    CheckedServer& checked_;
    const ClientPlan& plan_;
    loadgen::SteppedClients login_;
};

/// How many rounds a step takes: the fewest, and more for as long as there is time.
struct ClientRounds {
    std::size_t fewest = 1;
    std::size_t most = fewest;
    Duration time{0};  ///< For each server.
};

/// Takes the rounds on the servers in turn, and then sees that each still serves. One that fails or is unfit
/// gets no more rounds, and the step's rows get the reason. One that fails is `is_spoilt`.
void take_client_rounds(CheckedServers& servers, const StepPlan& plan, CheckStep step, ClientRounds rounds,
                        const std::function<void(Clientele&, std::size_t round)>& take_round);

}  // namespace layerbench
