#include "harness/analysis/rotations/long_pairs.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "harness/analysis/rotations/planning.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr std::size_t drift_blocks = 7;
constexpr std::size_t settled_blocks = 3;  ///< The last ones, which the others are held against.
constexpr std::size_t early_blocks = drift_blocks - settled_blocks;
constexpr double least_common_drift = 1.3;

/// Part `index` of `parts` of a pair's slices or spells. Each two of those in a row, one of each side, stay
/// together.
template <typename Sample>
std::span<const Sample> part_of(const std::vector<Sample>& samples, std::size_t index, std::size_t parts) {
    const std::size_t steps = samples.size() / 2;
    const std::size_t first = steps * index / parts;
    return std::span{samples}.subspan(2 * first, 2 * (steps * (index + 1) / parts - first));
}

PairRatios ratios_of_part(const Pair& pair, std::size_t index, std::size_t parts) {
    return ratios_of(part_of(pair.slices, index, parts), part_of(pair.volleys, index, parts));
}

using Series = std::vector<double>;

/// The logarithm of what one side's requests cost as time went on: in each volley, or else in each slice. A
/// cost is CPU time, or else wall time.
std::vector<std::optional<double>> log_costs(const Pair& pair, Side side) {
    std::vector<std::optional<double>> costs;
    for (const Volleys& spell : pair.volleys) {
        if (spell.side != side) continue;
        for (const auto& run : spell.runs_cpu_ns) {
            for (const auto cpu_ns : run)
                costs.push_back(cpu_ns ? std::optional{std::log(*cpu_ns)} : std::nullopt);
        }
    }
    for (const Slice& slice : pair.slices) {
        if (slice.side != side || !pair.volleys.empty()) continue;
        costs.emplace_back(std::log(slice.cpu_ns.value_or(slice.wall_ns) /
                                    static_cast<double>(std::max<std::uint64_t>(slice.requests, 1))));
    }
    return costs;
}

/// Per step, the sum of the two sides' log costs, weighted. Empty if the steps are too few to show a drift.
Series series_of(const Pair& pair, double base_weight, double head_weight) {
    const auto base = log_costs(pair, Side::base);
    const auto head = log_costs(pair, Side::head);
    Series series;
    for (std::size_t i = 0; i < std::min(base.size(), head.size()); ++i) {
        if (base[i] && head[i]) series.push_back(base_weight * *base[i] + head_weight * *head[i]);
    }
    return series.size() < drift_blocks ? Series{} : series;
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
/// a lone bump later on is the host, and so is one that some pair does not have.
std::size_t blocks_of_unequal_drift(const std::vector<Pair>& pairs, double tolerance) {
    std::vector<Series> pooled(early_blocks);
    Series jumps;
    Series at_start;
    for (const Pair& pair : pairs) {
        const Series series = series_of(pair, -1, 1);
        if (series.empty()) continue;
        const auto offsets = offsets_of(series);
        at_start.push_back(median(offsets.front()));
        for (std::size_t i = 0; i < early_blocks; ++i)
            std::ranges::copy(offsets[i], std::back_inserter(pooled[i]));
        for (std::size_t i = 1; i < series.size(); ++i) jumps.push_back(std::abs(series[i] - series[i - 1]));
    }
    if (jumps.empty()) return 0;
    if (const auto [least, most] = std::ranges::minmax(at_start);
        least < tolerance / 2 && most > -tolerance / 2)
        return 0;
    // The median jump between neighbours is about one deviation, and a drift hardly moves it. The
    // factor is three standard errors of a difference of two medians.
    const double noise = 4.5 * median(jumps) / std::sqrt(static_cast<double>(pooled.front().size()));
    const auto settled = [&](const Series& block) {
        return std::abs(median(block)) <= std::max(noise, tolerance);
    };
    return std::ranges::find_if(pooled, settled) - pooled.begin();
}

/// For how many blocks both sides cost more than they settle at, as under a JIT compiler, if they start at
/// over `factor` times that. A shared host's speed can halve at any moment, so every pair must show it. A
/// compiler works in fits, so a cheap block on the way does not end it.
std::size_t blocks_of_common_drift(const std::vector<Pair>& pairs, double factor) {
    Series least(early_blocks, INFINITY);
    for (const Pair& pair : pairs) {
        const Series series = series_of(pair, 0.5, 0.5);
        if (series.empty()) return 0;
        const auto offsets = offsets_of(series);
        for (std::size_t i = 0; i < early_blocks; ++i) least[i] = std::min(least[i], median(offsets[i]));
    }
    if (pairs.empty() || least.front() <= std::log(factor)) return 0;
    std::size_t blocks = early_blocks;
    while (least[blocks - 1] <= std::log(least_common_drift)) --blocks;
    return blocks;
}

/// Whether the gap between two estimates matters.
bool is_far_off(const Contrast& brief, const Contrast& lasting) {
    if (!brief.verdict || !brief.interval() || !lasting.paired) return false;
    const double gap = std::abs(std::log(*lasting.ratio() / *brief.ratio()));
    return gap >
           std::log1p(std::max(*brief.margin, 0.02)) + std::log(brief.interval()->high / *brief.ratio());
}

bool contradicts(const Contrast& brief, const Contrast& lasting) {
    return is_far_off(brief, lasting) && lasting.interval() &&
           (brief.ratio() < lasting.interval()->low || brief.ratio() > lasting.interval()->high);
}

/// A timing of which `test` holds, between the short pairs and either the aged processes or the long slices.
std::optional<Metric> find_timing(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs,
                                  const PairPlan& plan, bool (*test)(const Contrast&, const Contrast&)) {
    std::vector<PairRatios> aged;
    std::vector<PairRatios> in_long_slices;
    for (const Pair& pair : long_pairs) {
        // A warm-up that outlasts half of a long pair leaves its short slices nothing to say.
        if (plan.warmup_ms <= scouting_ms / 2) aged.push_back(ratios_of_part(pair, 1, 2));
        if (plan.warmup_ms <= scouting_ms) in_long_slices.push_back(ratios_of(pair.long_slices));
    }
    for (const Contrasts& lasting : {estimate(aged), estimate(in_long_slices)}) {
        for (const auto& [metric, brief] : by_short_pairs) {
            if (lasting.contains(metric) && test(brief, lasting.at(metric))) return metric;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<double> warmup_from_drift(const std::vector<Pair>& long_pairs, const PairPlan& plan,
                                        double margin) {
    const std::size_t blocks =
        std::max(blocks_of_unequal_drift(long_pairs, std::max(margin, 0.02)),
                 blocks_of_common_drift(long_pairs, long_pairs.size() >= 4   ? least_common_drift
                                                    : long_pairs.size() >= 2 ? 1.8
                                                                             : 2.5));
    if (blocks == 0) return std::nullopt;
    // Still drifting when the settled blocks began, it may have drifted through them too.
    if (blocks == early_blocks) return 2 * scouting_ms;
    return plan.warmup_ms +
           1.5 * static_cast<double>(blocks) * std::max(scouting_ms, load_ms(plan)) / drift_blocks;
}

bool are_still_cold(const std::vector<Pair>& long_pairs, double aged_cpu_ns) {
    const std::vector<double> costs = values_of(long_pairs, Side::base, Metric::cpu_ns_per_request);
    return !costs.empty() && std::ranges::min(costs) > 2 * aged_cpu_ns;
}

bool may_drift_together(const std::vector<Pair>& long_pairs) {
    return blocks_of_common_drift(long_pairs, least_common_drift) > 0;
}

std::vector<PairRatios> cut_like(const std::vector<Pair>& long_pairs, const PairPlan& plan) {
    std::vector<PairRatios> samples;
    for (const Pair& pair : long_pairs) {
        if (!is_as_warm(pair, plan)) continue;
        const std::size_t parts =
            std::max<std::size_t>(1, pair.slices.size() / 2 / (std::size_t{plan.cycles} * plan.slices));
        for (std::size_t index = 0; index < parts; ++index)
            samples.push_back(ratios_of_part(pair, index, parts));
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

double share_outside_volleys(const std::vector<Pair>& pairs, Side side) {
    double whole = 0;
    double inside = 0;
    for (const Pair& pair : pairs) {
        for (const Volleys& spell : pair.volleys) {
            if (spell.side != side) continue;
            whole += spell.cpu_ns.value_or(0);
            for (const auto& run : spell.runs_cpu_ns) {
                for (const auto cpu_ns : run) inside += cpu_ns.value_or(0);
            }
        }
    }
    return whole > 0 ? 1 - inside / whole : 1;
}

bool casts_doubt(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs, const PairPlan& plan) {
    return find_timing(by_short_pairs, long_pairs, plan, is_far_off).has_value();
}

std::optional<Metric> overruled(const Contrasts& by_short_pairs, const std::vector<Pair>& long_pairs,
                                const PairPlan& plan) {
    return find_timing(by_short_pairs, long_pairs, plan, contradicts);
}

}  // namespace layerbench
