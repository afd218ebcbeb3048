#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/budget.hpp"
#include "harness/model/capacity.hpp"
#include "harness/model/history.hpp"
#include "harness/model/metrics.hpp"

namespace layerbench {

/// What is asked of a run's samples, besides each server's own figures.
BOOST_DEFINE_ENUM_CLASS(Question,
                        figures,      // Nothing more.
                        layers,       // What does each step of the ladder cost?
                        verdict,      // Is head better than base?
                        budgets,      // Is every budget met?
                        calibration,  // How small a change can this host resolve?
                        ranking,      // Which candidate is best?
                        capacity)     // What rate holds the limits?

inline constexpr double default_margin = 0.02;

/// How samples are to be judged. It is saved beside them, so that they can be analysed again.
struct Rule {
    Question question = Question::figures;

    double cpu_margin = default_margin;
    std::optional<Metric> decide_by;
    std::size_t comparisons = 1;  ///< In the whole result, which shares one chance of error.

    std::vector<CheckName> checks;  ///< What a verdict was to look at.
    std::vector<Metric> ignored;
    std::vector<Acceptance> accepted;
    bool with_dependencies = false;
    std::optional<unsigned> layouts;    ///< In so many ways was each side linked.
    std::optional<double> least_age_s;  ///< `better` waits for a life that long.
    std::optional<bool> meant_to_help;  ///< The change came with a note of what was tried.

    std::map<std::string, LayerBudgets> budgets;  ///< By rung.
    std::map<std::string, LayerBudgets> routes;   ///< The subject's budgets for each route of a mix.

    // Since the budgets were written; empty for none.
    std::string toolchain_change;
    std::string cpu_change;

    std::uint64_t seed = 0;  ///< For a calibration's resampling.

    std::vector<Limit> limits;
    std::optional<double> capacity_margin;
};

}  // namespace layerbench
