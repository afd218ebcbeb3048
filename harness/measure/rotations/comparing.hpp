#pragma once

#include <random>

#include "harness/measure/counts/counting.hpp"
#include "harness/model/rule.hpp"

// Two servers, measured until there is a verdict.
namespace layerbench {

/// How a comparison is measured, besides what its rule says.
struct ComparePlan {
    Duration max_time;
    std::optional<Duration> age;
    CounterSet counters;
    bool replies_may_differ = false;
    bool explains = true;
    bool is_thorough =
        false;  ///< It goes on after a `worse`, until all that changed is known, and by how much.
};

bool looks_at(const Rule& rule, CheckName check);

/// With what the profile adds to it.
Rule rule_for(const Profile& profile, Rule rule);

/// Examines one side of a comparison that began at `started`.
void examine_side(Launcher& launcher, Subject& side, const ComparePlan& plan, Clock::time_point started);

/// Both must have been examined.
RunSamples compare_subjects(Launcher& launcher, Subject base, Subject head, const Rule& rule,
                            const ComparePlan& plan, Clock::time_point started, Progress& progress,
                            std::mt19937_64& random);

}  // namespace layerbench
