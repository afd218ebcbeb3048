#include "harness/analysis/ladder/recovery.hpp"

#include <fmt/format.h>

#include <limits>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

FailureCount failures_during(const Recovery& trial, double from_ms, double to_ms) {
    FailureCount sum;
    for (const Moment& moment : trial.timeline) {
        if (moment.at_ms <= from_ms || moment.at_ms > to_ms) continue;
        sum += {moment.operations, moment.troubled};
    }
    return sum;
}

struct Silence {
    double longest_ms = 0;
    double last_ends_ms = 0;
};

/// Of the stretches without a reply that lasted at least `least_ms`.
Silence silence_between(const Recovery& trial, double from_ms, double to_ms, double least_ms) {
    Silence silence;
    double heard_ms = std::max(from_ms, trial.timeline.front().at_ms);
    for (const Moment& moment : trial.timeline) {
        if (moment.at_ms <= from_ms || moment.at_ms > to_ms) continue;
        if (moment.operations != 0) {
            heard_ms = moment.at_ms;
        } else if (moment.at_ms - heard_ms >= least_ms) {
            silence = {std::max(silence.longest_ms, moment.at_ms - heard_ms), moment.at_ms};
        }
    }
    return silence;
}

}  // namespace

Figure recovery_time(const Recovery& trial) {
    const FailureCount usual =
        failures_during(trial, std::numeric_limits<double>::lowest(), trial.fault_at_ms);
    const FailureCount faulty = failures_during(trial, trial.fault_at_ms, 0);
    if (!fails_more_often(usual, faulty))
        return Figure::missing("the fault brought no clear rise in failures or fallbacks");

    // Failures beyond the threshold, summed from the clearing on, climb until recovery and fall after it.
    const double threshold = usual.share() + (faulty.share() - usual.share()) / 20;
    double excess = 0;
    double highest = 0;
    double recovered_ms = 0;
    for (const Moment& moment : trial.timeline) {
        if (moment.at_ms <= 0) continue;
        excess += static_cast<double>(moment.troubled) - threshold * static_cast<double>(moment.operations);
        if (excess <= highest) continue;
        highest = excess;
        recovered_ms = moment.at_ms;
    }
    // A server that answers nothing has not recovered either, unless it was as quiet before the fault.
    const double usual_silence =
        silence_between(trial, std::numeric_limits<double>::lowest(), trial.fault_at_ms, 0).longest_ms;
    recovered_ms = std::max(recovered_ms, silence_between(trial, 0, trial.timeline.back().at_ms,
                                                          std::max(100.0, 3 * usual_silence))
                                              .last_ends_ms);
    const double watched_ms = trial.timeline.back().at_ms;
    if (recovered_ms > 0.75 * watched_ms) {
        return Figure::missing(fmt::format(
            "it had not recovered {:.0f} ms after the fault cleared; a longer --duration watches for longer",
            0.75 * watched_ms));
    }
    return {.value = recovered_ms};
}

Figure recovery_time(const std::vector<Recovery>& trials) {
    std::vector<double> times;
    for (const Recovery& trial : trials) {
        Figure time = recovery_time(trial);
        if (!time.value) return time;
        times.push_back(*time.value);
    }
    return spread_figure(times, Method::turns, "no trial was run");
}

}  // namespace layerbench
