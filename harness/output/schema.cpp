#include "harness/output/schema.hpp"

namespace layerbench {
namespace {

using Number = std::optional<double>;

void flatten(const std::optional<Ratio>& ratio, Number& value, Number& low, Number& high) {
    if (ratio) value = ratio->value;
    if (!ratio || !ratio->interval) return;
    low = ratio->interval->low;
    high = ratio->interval->high;
}

std::optional<Ratio> ratio_from(Number value, Number low, Number high) {
    if (!value) return std::nullopt;
    return Ratio{*value, low && high ? std::optional{Interval{*low, *high}} : std::nullopt};
}

}  // namespace

SavedContrast SavedContrast::of(const Contrast& contrast) {
    SavedContrast saved{.difference = contrast.difference,
                        .drift = contrast.drift,
                        .least_seen = contrast.least_seen,
                        .margin = contrast.margin,
                        .verdict = contrast.verdict,
                        .ignored_verdict = contrast.ignored_verdict,
                        .method = contrast.method,
                        .client_bound = contrast.client_bound,
                        .unavailable = contrast.unavailable};
    if (contrast.paired) {
        flatten(*contrast.paired, saved.ratio, saved.low, saved.high);
        flatten(contrast.paired->totals, saved.totals_ratio, saved.totals_low, saved.totals_high);
        flatten(contrast.paired->untrimmed, saved.untrimmed_ratio, saved.untrimmed_low, saved.untrimmed_high);
    }
    if (const auto readings = contrast.paired ? contrast.paired->readings : std::nullopt) {
        flatten(readings->volleys, saved.volleys_ratio, saved.volleys_low, saved.volleys_high);
        flatten(readings->sustained, saved.sustained_ratio, saved.sustained_low, saved.sustained_high);
        saved.volley_check = readings->check;
    }
    if (contrast.rounds) {
        saved.median = contrast.rounds->median;
        saved.min = contrast.rounds->min;
        saved.max = contrast.rounds->max;
    }
    return saved;
}

Contrast SavedContrast::restored() const {
    Contrast contrast{.difference = difference,
                      .drift = drift,
                      .least_seen = least_seen,
                      .margin = margin,
                      .verdict = verdict,
                      .method = method,
                      .ignored_verdict = ignored_verdict,
                      .client_bound = client_bound,
                      .unavailable = unavailable};
    if (const auto paired = ratio_from(ratio, low, high))
        contrast.paired = PairedRatio{*paired, ratio_from(totals_ratio, totals_low, totals_high),
                                      ratio_from(untrimmed_ratio, untrimmed_low, untrimmed_high)};
    const auto volleys = ratio_from(volleys_ratio, volleys_low, volleys_high);
    const auto sustained = ratio_from(sustained_ratio, sustained_low, sustained_high);
    if (contrast.paired && volleys && sustained && volley_check)
        contrast.paired->readings = {*volleys, *sustained, *volley_check};
    if (median) contrast.rounds = RoundRatios{*median, min.value_or(*median), max.value_or(*median)};
    return contrast;
}

}  // namespace layerbench
