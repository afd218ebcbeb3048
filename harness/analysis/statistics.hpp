#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/figures.hpp"

namespace layerbench {

/// `values` must not be empty.
double median(std::vector<double> values);

struct Estimate {
    double centre = 0;
    double standard_error = 0;
    std::size_t degrees_of_freedom = 0;

    /// Half the width of the t interval whose tails are those of a normal one at `z` deviations.
    /// Nothing from a single value.
    [[nodiscard]] std::optional<double> half_width(double z) const;
};

/// How much is left out at each end.
enum class Trim { none, fifth };

/// Fewer values are not trimmed, for that would leave too few.
inline constexpr std::size_t fewest_to_trim = 10;

/// The trimmed mean, with Tukey and McLaughlin's winsorized standard error. `values` must not be empty.
Estimate trimmed_mean(std::vector<double> values, Trim trim = Trim::fifth);

/// The ordinary mean. `values` must not be empty.
Estimate plain_mean(std::vector<double> values);

/// The median and spread of `values`, or the reason when there are none.
Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason);

/// The `z` that leaves `alpha` in a normal distribution's two tails together.
double two_sided_z(double alpha);

/// Sums of shares come out a hair off the whole number that they are.
inline double tidied(double count) {
    return std::round(count * 1e9) / 1e9;
}

/// Keeps the order of values that differ only in their last digits, as one may once it is saved and read
/// back.
template <typename Item>
void sort_largest_first(std::vector<Item>& items, double Item::*value) {
    std::ranges::stable_sort(items, std::greater{},
                             [value](const Item& item) { return static_cast<float>(item.*value); });
}

}  // namespace layerbench
