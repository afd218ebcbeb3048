#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "harness/model/capacity.hpp"

// Which rate to try next, and where the steps so far put the edge. Both follow from the steps alone.
namespace layerbench {

using Limits = std::span<const Limit>;

/// Rates come from a fixed ladder of levels, 4.4% apart, so that runs repeat and two servers share them.
using Level = int;
inline constexpr Level levels_to_double = 16;

double rate_at(Level level);
Level level_near(double rate);

bool falls_behind(double backlog_share);
bool holds(const Step& step, Limits limits);

/// From 1, for a run well within every limit, through a half at the limit, to 0 for one well beyond any.
double score_of(const Step& step, Limits limits);

/// Whether it missed, and what the host did meanwhile could be all the cause.
bool is_spoiled(const Step& step, Limits limits);

/// The mean of a reading over these runs, by their requests.
template <typename Read>
double mean_over(const std::vector<const Step*>& steps, Read read) {
    double sum = 0;
    double weights = 0;
    for (const Step* step : steps) {
        sum += std::invoke(read, *step) * step->seconds * step->rate_per_second;
        weights += step->seconds * step->rate_per_second;
    }
    return sum / weights;
}

struct LevelRuns {
    std::vector<const Step*> counted;
    unsigned held = 0;
    unsigned dropped = 0;
    bool by_host = false;  ///< Nearly every run was spoiled, so they count after all.
};

/// It points into the steps that it was made from.
struct Standing {
    std::map<Level, LevelRuns> levels;
    std::optional<Level> highest_held;   ///< By its runs together.
    std::optional<Level> lowest_missed;  ///< Likewise. It is the next level that was tried.
    bool missed_by_errors = false;

    /// The nearest levels on each side at which there were several runs, and all agreed.
    std::optional<Level> always_held;
    std::optional<Level> always_missed;

    [[nodiscard]] bool is_narrow() const { return highest_held && lowest_missed == *highest_held + 1; }
};

Standing standing_of(const Search& search, Limits limits);

/// The share of the requests that succeeded at the highest level that held, which there must be.
double success_share(const Standing& standing);

/// Below this, the search gives up.
Level lowest_level(const Search& search, Limits limits);

/// The fewest requests that one run must hold.
double fewest_requests(Limits limits);

/// The fewest that a rate is judged by, over all its runs.
double enough_requests(Limits limits);

/// Whether a level has had so many runs, with enough requests between them for every limit.
bool is_confirmed(const Standing& standing, Level level, unsigned runs, Limits limits);

/// What brackets the edge, and then narrows the bracket. Nothing once that is done.
std::optional<Level> next_to_narrow(const Search& search, Limits limits);

/// That; then what confirms the edge, what finds its range, and a light load for the curve.
std::optional<Level> next_level(const Search& search, Limits limits);

}  // namespace layerbench
