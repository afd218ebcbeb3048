#pragma once

#include <random>
#include <set>
#include <vector>

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// An examined subject, and where its samples go.
struct CheckedSubject {
    const Subject& subject;
    ServerSamples& samples;
};

struct CheckPlan {
    std::set<Metric> metrics;
    Duration age{0};     ///< For how long one set of processes is kept under load.
    bool brief = false;  ///< Only for the figures of a table, with no verdict to reach.
    bool confirms = false;
    Duration time = Duration::max();  ///< Steps that would not fit are left out, and their metrics say so.
};

/// The metrics of these checks.
std::set<Metric> metrics_of(const std::vector<CheckName>& checks);

/// One pass: a fresh process of each subject goes through the steps that the metrics need. Returns whether
/// there was time for any.
bool take_pass(Launcher& launcher, const std::vector<CheckedSubject>& subjects, const CheckPlan& plan,
               Progress& progress, std::mt19937_64& random);

/// A brief pass for the figures that the ladder's and a sweep's tables show.
void take_table_figures(Launcher& launcher, const std::vector<CheckedSubject>& subjects, Progress& progress,
                        std::mt19937_64& random);

/// A pass, and then more for whatever it found, until that is confirmed or dismissed, or `deadline` comes.
void take_checks(Launcher& launcher, const CheckedSubject& base, const CheckedSubject& head, CheckPlan plan,
                 Clock::time_point deadline, Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
