#include "harness/analysis/planning.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "harness/analysis/pairs.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr double scouting_ms = 700;
constexpr std::size_t drift_blocks = 7;
constexpr std::size_t settled_blocks = 3;  ///< The last ones, which the others are held against.
constexpr std::size_t early_blocks = drift_blocks - settled_blocks;

unsigned even_at_least(double count, unsigned least) {
    return std::max(least, 2 * static_cast<unsigned>(count / 2));
}

/// Two slices, one of each side, make a step. These are steps `first` up to `last`.
std::span<const Slice> steps(const Pair& pair, std::size_t first, std::size_t last) {
    return std::span{pair.slices}.subspan(2 * first, 2 * (last - first));
}

/// What a request costs: CPU time, or else wall time.
double log_cost(const Slice& slice) {
    return std::log(slice.cpu_ns.value_or(slice.wall_ns) /
                    static_cast<double>(std::max<std::uint64_t>(slice.requests, 1)));
}

using Series = std::vector<double>;

/// Per step, the sum of the two sides' log costs, weighted.
Series series_of(const Pair& pair, double base_weight, double head_weight) {
    Series series(pair.slices.size() / 2);
    for (std::size_t i = 0; i < 2 * series.size(); ++i) {
        const Slice& slice = pair.slices[i];
        series[i / 2] += (slice.side == Side::base ? base_weight : head_weight) * log_cost(slice);
    }
    return series;
}

/// How far each step of each early block lies from the level of the settled ones.
std::vector<Series> offsets_of(const Series& series) {
    const std::size_t block = series.size() / drift_blocks;
    const double settled =
        median({series.end() - static_cast<std::ptrdiff_t>(settled_blocks * block), series.end()});
    std::vector<Series> offsets(early_blocks);
    for (std::size_t i = 0; i < early_blocks * block; ++i) offsets[i / block].push_back(series[i] - settled);
    return offsets;
}

/// How many blocks one side takes to settle against the other. A drift starts with the process, so
/// a lone bump later on is the host.
std::size_t blocks_of_unequal_drift(const std::vector<Pair>& pairs, double tolerance) {
    std::vector<Series> pooled(early_blocks);
    Series jumps;
    for (const Pair& pair : pairs) {
        const Series series = series_of(pair, -1, 1);
        const auto offsets = offsets_of(series);
        for (std::size_t i = 0; i < early_blocks; ++i)
            std::ranges::copy(offsets[i], std::back_inserter(pooled[i]));
        for (std::size_t i = 1; i < series.size(); ++i) jumps.push_back(std::abs(series[i] - series[i - 1]));
    }
    // The median jump between neighbours is about one deviation, and a drift hardly moves it. The
    // factor is three standard errors of a difference of two medians.
    const double noise = 4.5 * median(jumps) / std::sqrt(static_cast<double>(pooled.front().size()));
    const auto settled = [&](const Series& block) {
        return std::abs(median(block)) <= std::max(noise, tolerance);
    };
    return std::ranges::find_if(pooled, settled) - pooled.begin();
}

/// How many blocks both sides take to get cheap, as under a JIT compiler. A shared host's speed
/// can halve at any moment, so every pair must show it, and by more when there are few.
std::size_t blocks_of_common_drift(const std::vector<Pair>& pairs) {
    const double least = std::log(pairs.size() >= 4 ? 1.3 : 2.5);
    std::size_t blocks = early_blocks;
    for (const Pair& pair : pairs) {
        const auto offsets = offsets_of(series_of(pair, 0.5, 0.5));
        const auto settled =
            std::ranges::find_if(offsets, [&](const Series& block) { return median(block) <= least; });
        blocks = std::min<std::size_t>(blocks, settled - offsets.begin());
    }
    return blocks;
}

bool contradicts(const Contrast& brief, const Contrast& lasting) {
    if (!brief.verdict || !brief.interval() || !lasting.interval()) return false;
    const double ratio = *brief.ratio();
    const double gap = std::abs(std::log(*lasting.ratio() / ratio));
    const double immaterial =
        std::log1p(std::max(*brief.margin, 0.02)) + std::log(brief.interval()->high / ratio);
    return (ratio < lasting.interval()->low || ratio > lasting.interval()->high) && gap > immaterial;
}

}  // namespace

PairPlan short_plan(const Needs& needs) {
    PairPlan plan;
    const double reply_ms = in_ms(needs.loaded_latency);
    plan.warmup_ms = needs.warmup ? in_ms(*needs.warmup) : std::max(plan.warmup_ms, needs.connections / 10.0);
    // A slice ends by draining, which is no steady load: most of it should come before that.
    plan.slice_ms = std::max(plan.slice_ms, std::min(4 * reply_ms, std::max(100.0, 1.5 * reply_ms)));
    if (reply_ms > 2 * plan.lead_in_ms) plan.lead_in_ms = 0;
    if (needs.unloaded_latency > 5ms) plan.unloaded_slices = 2;
    // Measure for as long as starting takes, but leave time for ten pairs.
    const double overhead_ms = in_ms(needs.start_time) + 2 * plan.warmup_ms;
    // A fine margin takes many pairs anyway, and longer ones spend less of the time on starting.
    const double wanted_ms = std::max(overhead_ms, needs.margin < 0.01 ? 900.0 : 0.0);
    const double measuring_ms =
        std::max(300.0, std::min(wanted_ms, in_ms(needs.max_time) / 10 - overhead_ms));
    plan.slices = even_at_least(measuring_ms / 2 / (plan.lead_in_ms + plan.slice_ms), 2);
    return plan;
}

PairPlan scouting_plan(PairPlan plan) {
    plan.slices = even_at_least(scouting_ms / (plan.lead_in_ms + plan.slice_ms), 2);
    if (plan.slice_ms < 200) plan.long_slice_ms = 200;
    return plan;
}

PairPlan long_slice_plan(PairPlan plan) {
    plan.warmup_ms = std::max(plan.warmup_ms, scouting_ms);
    plan.lead_in_ms = 100;
    plan.slice_ms = std::max(plan.slice_ms, 200.0);
    plan.slices = 2;
    return plan;
}

PairPlan turns_plan(PairPlan plan, Duration turn) {
    plan.alone = true;
    plan.paused = false;
    plan.warmup_ms = std::max(plan.warmup_ms, 100.0);
    plan.lead_in_ms = 0;
    plan.slice_ms = in_ms(turn);
    plan.slices = 1;
    return plan;
}

Duration time_of(const PairPlan& plan, const Needs& needs) {
    const double side_ms =
        plan.warmup_ms + plan.slices * (plan.lead_in_ms + plan.slice_ms) + 1.5 * plan.long_slice_ms +
        plan.unloaded_slices * std::max(plan.unloaded_slice_ms, in_ms(needs.unloaded_latency));
    return needs.start_time + from_ms(2 * side_ms);
}

std::optional<double> warmup_from_drift(const std::vector<Pair>& long_pairs, const PairPlan& plan,
                                        double margin) {
    if (plan.slices < drift_blocks) return std::nullopt;
    const std::size_t blocks = std::max(blocks_of_unequal_drift(long_pairs, std::max(margin, 0.02)),
                                        blocks_of_common_drift(long_pairs));
    if (blocks == 0) return std::nullopt;
    // Still drifting when the settled blocks began, it may have drifted through them too.
    if (blocks == early_blocks) return 2 * scouting_ms;
    return plan.warmup_ms + 1.5 * static_cast<double>(blocks) * scouting_ms / drift_blocks;
}

std::vector<PairRatios> cut_like(const std::vector<Pair>& long_pairs, const PairPlan& plan) {
    std::vector<PairRatios> samples;
    for (const Pair& pair : long_pairs) {
        if (plan.alone || plan.warmup_ms > pair.warmup_ms) continue;
        const std::size_t count = pair.slices.size() / 2;
        for (std::size_t first = 0; first < count; first += plan.slices)
            samples.push_back(
                ratios_of(steps(pair, first, std::min<std::size_t>(count, first + plan.slices))));
        samples.push_back(ratios_of(pair.long_slices));
    }
    return samples;
}

double background_share(const std::vector<Pair>& pairs, Side side) {
    double resting_cpu = 0;
    double resting_wall = 0;
    double loaded_cpu = 0;
    double loaded_wall = 0;
    for (const Pair& pair : pairs) {
        for (const auto* slices : {&pair.slices, &pair.long_slices}) {
            for (const Slice& slice : *slices) {
                if (slice.side == side) {
                    loaded_cpu += slice.cpu_ns.value_or(slice.wall_ns);
                    loaded_wall += slice.wall_ns;
                } else {
                    resting_cpu += slice.other_side_cpu_ns;
                    resting_wall += slice.other_side_wall_ns;
                }
            }
        }
    }
    return resting_wall > 0 && loaded_cpu > 0 ? resting_cpu / resting_wall / (loaded_cpu / loaded_wall) : 0;
}

std::optional<Metric> overruled(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs,
                                const PairPlan& plan) {
    std::vector<PairRatios> aged;
    std::vector<PairRatios> in_long_slices;
    for (const Pair& pair : long_pairs) {
        const std::size_t count = pair.slices.size() / 2;
        // A warm-up that outlasts half of a long pair leaves its short slices nothing to say.
        if (plan.warmup_ms <= scouting_ms / 2) aged.push_back(ratios_of(steps(pair, count / 2, count)));
        if (plan.warmup_ms <= scouting_ms) in_long_slices.push_back(ratios_of(pair.long_slices));
    }
    for (const Contrasts& lasting : {estimate(aged), estimate(in_long_slices)}) {
        for (const auto& [metric, brief] : by_short_pairs) {
            if (contradicts(brief, lasting.at(metric))) return metric;
        }
    }
    return std::nullopt;
}

}  // namespace layerbench
