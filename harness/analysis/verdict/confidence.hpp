#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "harness/analysis/statistics.hpp"
#include "harness/model/figures.hpp"

// How wide an interval must be, and the interval that several processes give.
namespace layerbench {

/// The constant that a standardized running mean passes, at any of these sizes, with chance `alpha`
/// (Pocock, 1977). Intervals that wide hold at all those looks together, so stopping at any does no harm
/// (Jennison and Turnbull, 1989).
double pocock_boundary(const std::vector<std::size_t>& at, double alpha);

/// What stands in place of the normal quantile in a result's intervals.
struct Deviations {
    double cpu = 0;
    double other = 0;

    /// For samples that are looked at again and again, in so many comparisons with so many voters each.
    static Deviations at_each_look(std::size_t comparisons, std::size_t voters);

    /// Where nothing stops early, and each interval stands alone.
    static Deviations at_one_look();
};

/// What some rotations say together of one change.
struct Pooled {
    double centre = 0;
    std::optional<Interval> interval;
};

/// `each` has a rotation's own estimate, and must not be empty. The interval is the narrower of two:
/// Student's over the rotations, which needs several; and the range of their own intervals, widened by
/// `spread`.
Pooled over_rotations(std::span<const Estimate> each, Trim trim, double z, double spread);

}  // namespace layerbench
