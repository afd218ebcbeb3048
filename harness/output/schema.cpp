#include "harness/output/schema.hpp"

namespace layerbench {
namespace {

std::optional<Interval> interval_from(std::optional<double> low, std::optional<double> high) {
    return low && high ? std::optional{Interval{*low, *high}} : std::nullopt;
}

}  // namespace

SavedContrast SavedContrast::of(const Contrast& contrast) {
    SavedContrast saved{.ratio = contrast.ratio(),
                        .difference = contrast.difference,
                        .drift = contrast.drift,
                        .least_seen = contrast.least_seen,
                        .margin = contrast.margin,
                        .verdict = contrast.verdict,
                        .ignored_verdict = contrast.ignored_verdict,
                        .method = contrast.method,
                        .client_bound = contrast.client_bound,
                        .unavailable = contrast.unavailable,
                        .retired = contrast.retired};
    if (contrast.rotations > 0) saved.rotations = contrast.rotations;
    if (const auto interval = contrast.interval()) {
        saved.low = interval->low;
        saved.high = interval->high;
    }
    if (contrast.differences) {
        saved.difference_low = contrast.differences->low;
        saved.difference_high = contrast.differences->high;
    }
    if (contrast.rounds) {
        saved.median = contrast.rounds->median;
        saved.min = contrast.rounds->min;
        saved.max = contrast.rounds->max;
    }
    return saved;
}

Contrast SavedContrast::restored() const {
    Contrast contrast{.rotations = rotations.value_or(0),
                      .difference = difference,
                      .differences = interval_from(difference_low, difference_high),
                      .drift = drift,
                      .least_seen = least_seen,
                      .margin = margin,
                      .verdict = verdict,
                      .method = method,
                      .ignored_verdict = ignored_verdict,
                      .client_bound = client_bound,
                      .unavailable = unavailable,
                      .retired = retired};
    if (ratio) contrast.paired = Ratio{*ratio, interval_from(low, high)};
    if (median) contrast.rounds = RoundRatios{*median, min.value_or(*median), max.value_or(*median)};
    return contrast;
}

}  // namespace layerbench
