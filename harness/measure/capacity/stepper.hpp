#pragma once

#include <memory>

#include "harness/analysis/capacity/search.hpp"
#include "harness/load/load_sources.hpp"
#include "harness/measure/ladder/turn.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// Keeps one warm process of a subject, and takes steps at fixed rates on it.
class Stepper {
public:
    Stepper(Launcher& launcher, LoadSources& sources, const Subject& subject, const Conditions& conditions)
        : launcher_{launcher}, sources_{sources}, subject_{subject}, conditions_{conditions} {}

    /// Starts it, and loads it fully until it gets no faster, or the time is up.
    FullLoad warm_up(Duration longest);

    /// Steps of one round have the same requests and arrivals.
    Step take(double rate, Duration time, Limits limits, unsigned round, std::uint64_t seed);

    /// Leaves the CPUs, the port and the generators to another server, until the next step.
    void make_way();

private:
    /// How a request on each connection fared.
    struct Health {
        Duration median{0};
        double failed_share = 0;
    };

    void get_ready();
    Health take_pulse();
    Duration wait_for_recovery();
    /// The fastest of the bursts.
    WatchedBurst load_until_warm(Duration longest);

    Launcher& launcher_;
    LoadSources& sources_;
    const Subject& subject_;
    const Conditions& conditions_;
    std::unique_ptr<Server> server_;
    std::unique_ptr<LoadSource> load_;
    Duration warmup_{0};
    bool is_paused_ = false;
    std::optional<Health> usual_;  ///< Before any overload.
};

}  // namespace layerbench
