#include "harness/analysis/verdict/confidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "harness/analysis/verdict/thresholds.hpp"

namespace layerbench {
namespace {

constexpr std::size_t grid_points = 101;

/// A voter has two intervals. The range's chance of error is this much of the other's.
constexpr double range_share_of_error = 0.1;

double normal_density(double x) {
    return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double upper_tail(double x) {
    return std::erfc(x / std::numbers::sqrt2) / 2;
}

// The recursion of Armitage, McPherson and Rowe (1969): carry the density of the paths that have not
// yet crossed from one look to the next, by Simpson's rule.
double chance_of_crossing(const std::vector<std::size_t>& at, double boundary) {
    const double step = 2 * boundary / (grid_points - 1);
    const auto point = [&](std::size_t i) { return -boundary + static_cast<double>(i) * step; };
    const auto weight = [&](std::size_t i) {
        return step / 3 * (i == 0 || i == grid_points - 1 ? 1 : i % 2 == 1 ? 4 : 2);
    };
    std::array<double, grid_points> density{};
    for (std::size_t i = 0; i < grid_points; ++i) density[i] = normal_density(point(i));
    double crossed = 2 * upper_tail(boundary);
    for (std::size_t place = 1; place < at.size(); ++place) {
        const double carried = std::sqrt(static_cast<double>(at[place - 1]) / static_cast<double>(at[place]));
        const double fresh = std::sqrt(1 - carried * carried);
        std::array<double, grid_points> next{};
        for (std::size_t from = 0; from < grid_points; ++from) {
            const double mass = density[from] * weight(from);
            const double centre = carried * point(from);
            crossed +=
                mass * (upper_tail((boundary - centre) / fresh) + upper_tail((boundary + centre) / fresh));
            for (std::size_t to = 0; to < grid_points; ++to)
                next[to] += mass * normal_density((point(to) - centre) / fresh) / fresh;
        }
        density = next;
    }
    return crossed;
}

/// The truth lies outside only if every rotation missed it, so each may miss far more often than the whole.
std::optional<Interval> range_of(std::span<const Estimate> each, double z, double spread) {
    const auto with_intervals = std::ranges::count_if(each, &Estimate::degrees_of_freedom);
    if (with_intervals == 0) return std::nullopt;
    const double own_tail =
        std::pow(upper_tail(z) * range_share_of_error, 1 / static_cast<double>(with_intervals));
    const double own_z = two_sided_z(2 * std::min(own_tail, 0.5));
    std::map<std::size_t, double> errors{{0, 0}};  // By degrees of freedom.
    Interval range{each.front().centre, each.front().centre};
    for (const Estimate& own : each) {
        const std::size_t freedom = own.degrees_of_freedom;
        if (!errors.contains(freedom)) errors[freedom] = *Estimate{0, 1, freedom}.half_width(own_z);
        const double reach = (freedom == 0 ? 0 : errors[freedom] * own.standard_error) + spread;
        range = {std::min(range.low, own.centre - reach), std::max(range.high, own.centre + reach)};
    }
    return range;
}

}  // namespace

double pocock_boundary(const std::vector<std::size_t>& at, double alpha) {
    double low = two_sided_z(alpha);
    double high = two_sided_z(alpha / static_cast<double>(at.size()));
    while (high - low > 2e-3) {
        const double middle = (low + high) / 2;
        (chance_of_crossing(at, middle) > alpha ? low : high) = middle;
    }
    return high;
}

Deviations Deviations::at_each_look(std::size_t comparisons, std::size_t voters) {
    const auto boundary_for = [](double chance) {
        thread_local std::map<double, double> known;  // Each takes tens of milliseconds.
        if (known.contains(chance)) return known.at(chance);
        std::vector<std::size_t> sizes(thresholds::most_looks);
        for (double size = 100; std::size_t & each : sizes)
            each = static_cast<std::size_t>(size *= thresholds::growth_between_looks);
        return known[chance] = pocock_boundary(sizes, chance / (1 + range_share_of_error));
    };
    const double chance = thresholds::chance_of_error / static_cast<double>(comparisons);
    const auto others = static_cast<double>(std::max<std::size_t>(voters, 2) - 1);
    return {boundary_for(chance * thresholds::cpu_share_of_error),
            boundary_for(chance * (1 - thresholds::cpu_share_of_error) / others)};
}

Deviations Deviations::at_one_look() {
    const double z = two_sided_z(thresholds::chance_of_error);
    return {z, z};
}

Pooled over_rotations(std::span<const Estimate> each, Trim trim, double z, double spread) {
    std::vector<double> centres(each.size());
    std::ranges::transform(each, centres.begin(), &Estimate::centre);
    const Estimate mean = trimmed_mean(std::move(centres), trim);
    Pooled pooled{mean.centre, range_of(each, z, spread)};
    if (const auto half = mean.half_width(z)) {
        const Interval range = pooled.interval.value_or(unbounded);
        pooled.interval = {std::max(range.low, mean.centre - *half),
                           std::min(range.high, mean.centre + *half)};
    }
    return pooled;
}

}  // namespace layerbench
