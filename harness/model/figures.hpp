#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>

#include "harness/model/metrics.hpp"
#include "harness/model/names.hpp"

namespace layerbench {

BOOST_DEFINE_ENUM_CLASS(Method, turns, pairs, counts, checks, search)
BOOST_DEFINE_ENUM_CLASS(Verdict, same, better, worse, mixed, inconclusive)

/// What a latency runs from. Figures of different kinds cannot be compared.
BOOST_DEFINE_ENUM_CLASS(LatencyKind,
                        from_send,      // Each connection sends once it is answered, so a stall delays few.
                        from_due,       // At a fixed rate: from the moment at which it should have been sent.
                        wrk_corrected)  // From the send, with samples that wrk invents for each slow reply.

struct Interval {
    double low = 0;
    double high = 0;
};

inline constexpr Interval unbounded{-std::numeric_limits<double>::infinity(),
                                    std::numeric_limits<double>::infinity()};

/// Measured, or absent with its reason.
struct Figure {
    std::optional<double> value;
    std::optional<double> min;
    std::optional<double> max;
    std::optional<Method> method;
    std::optional<bool> steady;        ///< Counts: whether the repeats agreed.
    std::optional<double> background;  ///< Counts: per second with no requests; not part of `value`.
    std::string unavailable;

    // Counts: the bounds, where some of the work could be the requests' or a timer's. A connection's cost
    // that is too small to measure has only `at_most`, and a check that has only a lower bound `at_least`.
    std::optional<double> at_least;
    std::optional<double> at_most;

    // Percentiles of turns, and a capacity: where the true value may lie.
    std::optional<double> low;
    std::optional<double> high;
    std::optional<LatencyKind> latency_kind;

    static Figure missing(std::string reason) { return {.unavailable = std::move(reason)}; }
};

/// Head ÷ base.
struct Ratio {
    double value = 1;
    std::optional<Interval> interval;  ///< Absent when the samples are too few to give one.
};

/// A timing's ratios within rounds of turns.
struct RoundRatios {
    double median = 1;
    double min = 1;
    double max = 1;
};

/// Head against base in one metric, in whichever ways it was measured, and that metric's vote.
struct Contrast {
    std::optional<Ratio> paired;
    std::size_t rotations = 0;  ///< That read it.
    std::optional<RoundRatios> rounds;
    std::optional<double> difference;     ///< Of a count or a check.
    std::optional<Interval> differences;  ///< Between which that lies. Absent for a count that is unsteady.
    std::optional<double> least_found;  ///< Of a check: the difference that every rotation showed. Not saved.
    std::optional<double> drift;  ///< Of a check that watches the ratio move: by how much it did, as a ratio.
    std::optional<double> least_seen;  ///< Of a check: the least difference that it could have found.

    std::optional<double> margin;
    std::optional<Verdict> verdict;
    std::optional<Method> method;
    std::optional<Verdict> ignored_verdict;  ///< In place of `verdict`, when its vote was taken away.
    bool client_bound = false;
    std::string unavailable;
    RetiredKeys retired;

    [[nodiscard]] std::optional<double> ratio() const {
        return paired ? std::optional{paired->value} : std::nullopt;
    }
    [[nodiscard]] std::optional<Interval> interval() const {
        return paired ? paired->interval : std::nullopt;
    }
};

using Figures = std::map<Metric, Figure>;
using Contrasts = std::map<Metric, Contrast>;

/// The value of a metric, if it is there and was measured.
inline std::optional<double> value_of(const Figures& figures, Metric metric) {
    const auto found = figures.find(metric);
    return found == figures.end() ? std::nullopt : found->second.value;
}

}  // namespace layerbench
