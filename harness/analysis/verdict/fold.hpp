#pragma once

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/figures.hpp"

// Votes, and the verdict that they give.
namespace layerbench {

/// One row's say. Its numbers are on a scale of its own, on which zero is no change and more is worse.
struct Vote {
    Metric metric;
    std::string route;  ///< Empty for the whole load.
    double estimate = 0;
    Interval interval = unbounded;
    double margin = 0;
    bool is_main = false;      ///< It holds a verdict up by being unsure.
    bool is_confirmed = true;  ///< Otherwise it can be neither worse nor better yet.
    bool needs_proof =
        false;               ///< It leans worse only once its interval shows a rise, or beyond `tail_noise`.
    bool bars_gain = false;  ///< It has no other say than that nothing is `better` yet.
    Metric awaits = metric;  ///< More readings of which would settle it.

    /// `worse` or `better` if the interval lies beyond the margin, and `same` if it lies within.
    [[nodiscard]] Verdict verdict() const;

    /// That of its estimate alone: the way that it leans.
    [[nodiscard]] Verdict leaning() const;

    /// What its row says. Nothing where it is unsure, and that holds nothing up.
    [[nodiscard]] std::optional<Verdict> shown() const;
};

/// The vote of head ÷ base in a timing, against a margin that is a share.
Vote vote_on_ratio(Metric metric, const Ratio& ratio, double margin);

struct Decision {
    Verdict verdict = Verdict::inconclusive;
    std::optional<Metric> decided_by;  ///< For `inconclusive`, what holds it up.
    std::string route;
    std::set<Metric> open;  ///< More readings of these could change the verdict.
};

/// Where several rows could decide, the first does.
Decision fold(std::vector<Vote> votes, std::optional<Metric> decide_by = std::nullopt);

/// The verdict of several profiles or budgets. Any `worse` or `better` decides, and both give `mixed`; `same`
/// needs every one to be.
Verdict combine(const std::vector<Verdict>& verdicts);

}  // namespace layerbench
