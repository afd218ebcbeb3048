#pragma once

#include "harness/load/load_sources.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// The generator's side of a turn.
Turn turn_of(const LoadReport& report, const loadgen::Burst& burst, bool expects_failures);

struct WatchedBurst {
    Turn turn;
    LoadReport report;
    Duration stolen{0};  ///< By the hypervisor, from all our CPUs together.
};

/// Puts one burst on a running server, and records what that cost it and what else the host did meanwhile.
WatchedBurst watch_burst(Server& server, LoadSource& load, const loadgen::Burst& burst);

/// The same, with a note if it fell behind its rate.
Turn take_turn(Server& server, LoadSource& load, const loadgen::Burst& burst);

/// One turn of a fresh process, after a warm-up. The turns of one round have the same random arrivals.
Turn take_fresh_turn(Launcher& launcher, LoadSources& sources, const Subject& subject,
                     const Conditions& conditions, Duration warmup, unsigned round = 1);

}  // namespace layerbench
