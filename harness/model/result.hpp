#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/figures.hpp"
#include "harness/model/problem.hpp"
#include "harness/model/rule.hpp"
#include "harness/model/samples.hpp"

// Everything a command found: the samples, and what analysis made of them. Member names are the keys of
// the JSON result.
namespace layerbench {

inline constexpr int result_format = 1;

/// A count by the name of its syscalls, or by the identity of its call sites.
using Parts = std::map<std::string, Figure>;

/// One route of a mix on one server.
struct RouteResult {
    std::string name;
    double share = 0;
    Figures metrics;
    std::map<std::string, double> syscalls;
    std::vector<Site> sites;
    std::map<Metric, Parts> parts;
};

struct ServerResult : ServerSamples {
    Figures metrics;
    std::optional<unsigned> valid_rounds;
    std::optional<unsigned> attempted_rounds;
    std::optional<unsigned> threads;  ///< That did the work.
    std::optional<double> cpu_busy_share;
    std::optional<double> generator_busy_share;
    std::map<std::string, double> dependency_cpu_ns_per_request;
    std::map<std::string, double> syscalls;  ///< Per request, by name.
    std::vector<Site> sites;
    std::map<Metric, Parts> parts;            ///< Of the counts that have any. They are not saved.
    std::optional<double> failed_share;       ///< Of the replies, when the profile expects failures.
    std::optional<double> peak_memory_bytes;  ///< From its probe: medians over the turns.
    std::optional<double> memory_growth_bytes;
    /// Summed over the turns, but for reactors, which are the most uneven turn's.
    std::optional<Inside> inside;
    std::optional<Hotspots> hotspots;
    std::vector<RouteResult> requests;
    std::optional<Capacity> capacity;

    [[nodiscard]] const RouteResult* request(std::string_view route) const {
        const auto found = std::ranges::find(requests, route, &RouteResult::name);
        return found == requests.end() ? nullptr : &*found;
    }
};

struct RouteComparison {
    std::string name;
    Contrasts metrics;
    std::vector<Site> changed_sites;
};

struct Comparison : ComparisonSamples {
    Contrasts metrics;
    std::optional<Verdict> verdict;
    std::optional<Metric> decided_by;
    std::optional<double> more_seconds_needed;  ///< A rough guess, when time ran out.
    std::vector<Site> changed_sites;            ///< Head less base.
    std::vector<BucketChange> bucket_changes;
    std::vector<RouteComparison> requests;
    std::string decided_by_request;  ///< Where `decided_by` is a route's metric, and not the mix's.
    std::optional<Why> why;
    std::optional<std::size_t> rotations;  ///< In which the two were timed, if that was asked.
    /// For an inconclusive verdict: whether CPU or req/s may yet be much worse.
    std::optional<bool> could_be_far_worse;
    std::optional<bool> accepted;  ///< For a loss where some cost was accepted: whether it is within that.
    std::set<Metric> open;         ///< More readings of these could change the verdict. They are not saved.
    RetiredKeys retired;
};

/// A commit at which something moved, against the one that `base` names.
struct Change : Comparison {
    std::string commit;
    std::string subject;
    std::size_t place = 0;  ///< Along first parents from the old end; for one within a merge, that merge's.
    std::string merge;      ///< That brought it in, if any.
    /// Where those before it could not be measured: all that may be to blame, oldest first.
    std::vector<std::string> suspects;
    std::map<std::string, double> syscalls;  ///< How many more of each a request makes, where that changed.
    std::vector<Site> leak_sites;
};

/// What one step of the ladder adds.
struct Layer {
    std::string name;
    double cpu_ns = 0;
    std::optional<double> low_ns;  ///< With `high_ns`: its 99% interval, given the ceiling's figure.
    std::optional<double> high_ns;
    bool resolved = true;      ///< False for a step that its interval cannot tell from nothing.
    std::vector<Layer> parts;  ///< They add up to it.
    Figures metrics;           ///< Of the user's steps: the counts and the memory that they add.
    std::optional<Why> why;    ///< Likewise: the functions that make them up.
};

/// One candidate in a ranking.
struct Placing {
    std::string name;
    unsigned place = 1;
    std::optional<double> ratio;  ///< To the first's figure, with its interval in the next two.
    std::optional<double> low;
    std::optional<double> high;
    bool settled = true;          ///< False where more time might give it a place apart.
    std::vector<Metric> wins_in;  ///< Other metrics, in which it is clearly better than the first.
    std::vector<Metric> loses_in;
};

BOOST_DEFINE_ENUM_CLASS(CheckStatus, within, improved, over, inconclusive, unmeasured)

/// A syscall or a call site that is over its own part of a budget.
struct GrownPart {
    std::string name;
    std::string budget;
    double value = 0;
};

/// One budget against its figure. For a timing, `limit` and `value` are ratios to the ceiling's.
struct BudgetCheck {
    std::string layer;
    Metric metric;
    std::string budget;
    CheckStatus status = CheckStatus::unmeasured;
    std::optional<double> limit;
    std::optional<double> value;
    std::optional<double> low;
    std::optional<double> high;
    std::string reason;
    std::vector<Site> sites;
    std::vector<GrownPart> grown;
    std::string request;  ///< For the budget of one route of a mix.
    /// On a ladder with rungs of the user's: what this one was to add to the rung that its budget names, and
    /// what it does.
    std::optional<double> step_budget;
    std::optional<double> step;
};

struct Run {
    std::string profile;
    Point point;
    Conditions conditions;
    std::optional<Rule> rule;  ///< Absent in results that were saved without one.
    std::vector<ServerResult> servers;
    std::vector<Comparison> comparisons;
    std::vector<Layer> layers;
    std::vector<BudgetCheck> checks;
    std::vector<Placing> ranking;
    // As in its samples.
    std::optional<RotationPlan> plan;
    std::optional<double> seconds_in_laps;
    std::optional<double> interrupt_ns_per_request;
    std::optional<Final> final;

    [[nodiscard]] const ServerResult* server(std::string_view name) const {
        for (const ServerResult& candidate : servers) {
            if (candidate.name == name) return &candidate;
        }
        return nullptr;
    }

    [[nodiscard]] const Comparison* comparison(std::string_view head) const {
        for (const Comparison& candidate : comparisons) {
            if (candidate.head == head) return &candidate;
        }
        return nullptr;
    }

    /// One server against the server that it was compared with. Empty if there is no such contrast.
    [[nodiscard]] Contrast contrast(std::string_view head, Metric metric) const {
        const Comparison* found = comparison(head);
        return found != nullptr && found->metrics.contains(metric) ? found->metrics.at(metric) : Contrast{};
    }

    [[nodiscard]] RunSamples samples() const {
        return {profile,
                point,
                conditions,
                {servers.begin(), servers.end()},
                {comparisons.begin(), comparisons.end()},
                plan,
                seconds_in_laps,
                interrupt_ns_per_request,
                final};
    }
};

struct Host {
    std::string cpu;
    unsigned cpus = 0;
    std::string kernel;
    std::string system;
    std::string libc;
};

/// What built the harness and the controls.
struct Toolchain {
    std::string layerbench;
    std::string compiler;
    std::string flags;
    std::string boost;
    std::string commit;  ///< Empty where its sources were in no repository.

    [[nodiscard]] std::string version() const {
        return commit.empty() ? layerbench : layerbench + " (" + commit + ")";
    }
};

/// What `calibrate` found. Shares run from 0 to 1.
struct Calibration {
    unsigned simulated_comparisons = 0;
    double pair_deviation = 0;  ///< Of the CPU ratio in one equal pair.
    double false_verdict_share = 0;
    double same_share = 0;
    double seconds_to_same = 0;
    double planted_ratio = 0;
    double planted_found_share = 0;
    std::optional<double> resolves_by_default;  ///< The least change found 95 times in 100.
    std::optional<double> resolves_with_care;   ///< Likewise with --margin 0.5% --max-time 180s.
};

/// One thing that `doctor` looked at.
struct Finding {
    std::string topic;
    std::string found;
    std::string remedy;  ///< Empty when all is well.
};

struct Result {
    int format = result_format;
    std::string command;
    bool valid = true;
    std::optional<Verdict> verdict;
    bool strict = false;  ///< Whether an inconclusive verdict fails the command.
    std::vector<Problem> problems;
    std::string started_at;
    double elapsed_s = 0;
    std::uint64_t seed = 0;
    std::uint64_t harness_peak_bytes = 0;
    Host host;
    Toolchain toolchain;
    std::optional<Calibration> calibration;
    std::vector<Finding> findings;
    std::vector<Run> runs;
    std::optional<std::vector<Change>> changes;  ///< Of a search through commits, oldest first.
    std::optional<History> history;
};

inline bool is_loss(std::optional<Verdict> verdict) {
    return verdict == Verdict::worse || verdict == Verdict::mixed;
}

/// Whether something is worse, beyond what was accepted.
inline bool is_rejected(const Result& result) {
    const auto any = [&](auto holds) {
        return std::ranges::any_of(
            result.runs, [&](const Run& run) { return std::ranges::any_of(run.comparisons, holds); });
    };
    return is_loss(result.verdict) &&
           (any([](const Comparison& each) { return is_loss(each.verdict) && each.accepted != true; }) ||
            !any([](const Comparison& each) { return each.accepted == true; }));
}

/// Whether a result that found nothing worse has a comparison that was too unsettled to pass.
inline bool could_be_far_worse(const Result& result) {
    if (is_rejected(result)) return false;
    return std::ranges::any_of(result.runs, [](const Run& run) {
        return !run.comparisons.empty() && run.comparisons.front().could_be_far_worse == true;
    });
}

}  // namespace layerbench
