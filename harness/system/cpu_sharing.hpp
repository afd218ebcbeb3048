#pragma once

#include <span>
#include <vector>

#include "harness/model/samples.hpp"
#include "harness/system/cpus.hpp"
#include "harness/system/host_load.hpp"

// Whose the CPUs' time was, between two readings of the host.
namespace layerbench {

/// CPU time that was ours: a server's, a generator's or a dependency's.
struct OwnWork {
    std::vector<int> cpus;  ///< Where it ran. Empty if it may have run anywhere.
    Duration cpu{0};
};

struct Intrusion {
    double other_share = 0;  ///< With the next two: of all the placement's CPUs together.
    double steal_share = 0;
    Duration stolen{0};
    WorstCpu worst;
};

/// What others took of the placement's CPUs, and of `siblings`, the other threads of their cores.
Intrusion intrusion_between(const HostLoad& before, const HostLoad& after, const Placement& placement,
                            const std::vector<int>& siblings, std::span<const OwnWork> ours);

/// Interrupts are read in ticks of 10 ms, which say nothing of less work than this.
inline constexpr Duration least_work_to_tell = 100ms;

/// The part of the soft interrupts that the kernel left off the clock of `work`, which is one of `ours`.
Duration interrupts_due_to(const OwnWork& work, const HostLoad& before, const HostLoad& after,
                           std::span<const OwnWork> ours);

/// Learns, over many bursts, how much a generator's clock leaves out. One burst may last only a few ticks.
class InterruptMeter {
public:
    /// For a generator that has these CPUs to itself.
    explicit InterruptMeter(std::vector<int> cpus, fs::path root = "/");

    void start();

    /// The generator's CPU time since `start`, from that on its own clock.
    Duration with_interrupts(Duration clocked);

private:
    [[nodiscard]] Duration read() const;

    std::vector<int> cpus_;  ///< None where the kernel leaves nothing out.
    fs::path root_;
    Duration at_start_{0};
    Duration interrupts_{0};
    Duration clocked_{0};
};

}  // namespace layerbench
