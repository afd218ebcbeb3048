#include "harness/measure/history/brief_look.hpp"

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/history/shifts.hpp"
#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/measure/checks/passes.hpp"
#include "harness/measure/rotations/rotator.hpp"
#include "harness/measure/rotations/settling.hpp"

namespace layerbench {
namespace {

/// Whether more readings would hardly change the way that a search goes. A check's pass that finds nothing
/// settles it, and one that finds something needs a second.
bool is_plain(Metric metric, const Contrast& row) {
    const auto vote = vote_in(metric, row);
    if (!vote || metric.is_count()) return !metric.is_timing() || !row.paired;
    if (metric.is_check()) return !has_moved(metric, row) || row.rotations >= 2;
    return vote->verdict() == Verdict::same ||
           (vote->is_confirmed &&
            std::abs(std::clamp(0.0, vote->interval.low, vote->interval.high)) > vote->margin / 2);
}

}  // namespace

Contrasts look_briefly(Launcher& launcher, const Subject& base, const Subject& head, RunSamples samples,
                       const Signal& signal, Rule rule, Duration max_time, Progress& progress,
                       std::mt19937_64& random) {
    const auto any = [&](auto holds) { return std::ranges::any_of(signal.metrics, holds); };
    const bool is_timed = any([](Metric metric) { return metric.is_timing(); });
    const bool lives = any([](Metric metric) { return metric->timed == Timed::in_life; });
    CheckPlan checks{.age = usual_age(max_time), .confirms = true};
    for (const Metric metric : metrics_of(all_checks())) {
        if (signal.metrics.contains(metric)) checks.metrics.insert(metric);
    }
    rule.checks = {
        CheckName::timing};  // Nothing else is looked at, so nothing else shares the chance of error.
    samples.comparisons = {{base.name, head.name}};
    keep_connections_held(launcher.setup(), base, head, samples);

    Rotator rotator{launcher, {&base, &head}, samples, progress, random};
    if (is_timed) rotator.prepare_for_timing(launcher.setup().profile.load.rate);
    const auto began = Clock::now();
    const auto end = began + (signal.is_dear ? max_time / 3 : max_time / 16);
    for (;;) {
        const auto next_look =
            began + from_seconds(seconds(Clock::now() - began) * thresholds::growth_between_looks);
        bool took_any = is_timed;
        do {
            if (is_timed) rotator.take_timed([&] { return Agenda{lives ? usual_age(max_time) / 3 : 0s}; });
        } while (is_timed && Clock::now() < next_look);
        if (!checks.metrics.empty()) took_any = rotator.take_checks(checks);

        Contrasts rows = rows_in(analyse(samples, rule).run.comparisons.front(), signal.route);
        std::erase_if(rows, [&](const auto& row) { return !signal.metrics.contains(row.first); });
        const bool is_settled =
            std::ranges::all_of(rows, [](const auto& row) { return is_plain(row.first, row.second); });
        if (took_any && !is_settled && Clock::now() < end) continue;
        // What every pass showed is what counts, and must be there when the search is taken up again.
        for (auto& [metric, row] : rows) row.difference = row.least_found ? row.least_found : row.difference;
        return rows;
    }
}

}  // namespace layerbench
