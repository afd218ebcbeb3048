#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/subject/server.hpp"

namespace layerbench {

/// The CPU time that was used over a stretch of load, and by whom.
struct CpuAccount {
    Duration server{0};             ///< By the servers' own clocks.
    Duration server_interrupts{0};  ///< What the kernel left off those.
    std::vector<double> thread_ns;  ///< Of the servers' threads that did any work.
    std::map<std::string, double> dependency_ns;
    Intrusion intrusion;
    double throttled_share = 0;
};

/// Reads every clock when it is made, and again when it is closed.
class CpuAccountant {
public:
    /// The servers are of one launcher.
    explicit CpuAccountant(std::vector<const Server*> servers)
        : servers_{std::move(servers)}, before_{read()} {}

    /// `outside_harness` is the CPU time of generators that were other processes on this host.
    [[nodiscard]] CpuAccount close(Duration outside_harness = 0s) const;

private:
    struct Reading {
        TreeUsage servers;
        std::map<std::string, double> dependencies;
        Duration harness{0};
        HostLoad host;
    };

    [[nodiscard]] Reading read() const;

    std::vector<const Server*> servers_;
    Reading before_;
};

}  // namespace layerbench
