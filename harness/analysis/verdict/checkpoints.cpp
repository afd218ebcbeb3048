#include "harness/analysis/verdict/checkpoints.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr std::size_t grid_points = 101;
constexpr double checkpoint_growth = 1.3;

double normal_density(double x) {
    return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

double upper_tail(double x) {
    return std::erfc(x / std::numbers::sqrt2) / 2;
}

// The recursion of Armitage, McPherson and Rowe (1969): carry the density of the paths that have not
// yet crossed from one checkpoint to the next, by Simpson's rule.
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

}  // namespace

double pocock_boundary(const std::vector<std::size_t>& at, double alpha) {
    double low = two_sided_z(alpha);
    double high = two_sided_z(alpha / static_cast<double>(at.size()));
    while (high - low > 1e-4) {
        const double middle = (low + high) / 2;
        (chance_of_crossing(at, middle) > alpha ? low : high) = middle;
    }
    return high;
}

Checkpoints plan_checkpoints(std::size_t expected_pairs, double alpha, std::size_t wanted) {
    // Where pairs are cheap, a checkpoint at fewer than eight would widen the rest for next to no chance.
    Checkpoints checkpoints{.at = {expected_pairs < 30 ? std::size_t{5} : std::size_t{8}}};
    while (checkpoints.at.back() < expected_pairs + expected_pairs / 2) {
        const std::size_t last = checkpoints.at.back();
        const auto next = static_cast<std::size_t>(std::ceil(static_cast<double>(last) * checkpoint_growth));
        checkpoints.at.push_back(last < wanted && wanted <= next + next / 8 ? wanted : next);
    }
    checkpoints.z = pocock_boundary(checkpoints.at, alpha);
    return checkpoints;
}

}  // namespace layerbench
