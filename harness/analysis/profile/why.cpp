#include "harness/analysis/profile/why.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerbench {
namespace {

constexpr std::size_t changes_kept = 6;

/// Instructions that miss the cache can take this long each. A change that needs more has another cause.
constexpr double slowest_instruction_ns = 10;
constexpr double usual_instruction_ns = 1;

/// Three deviations of a figure that rests on so many samples.
double sampling_error(const OwnCost& cost) {
    return cost.samples == 0 ? 0 : 3 * cost.per_request / std::sqrt(static_cast<double>(cost.samples));
}

void add_cost(OwnCost& sum, const OwnCost& more) {
    sum.per_request += more.per_request;
    sum.samples += more.samples;
    sum.rounds.resize(std::max(sum.rounds.size(), more.rounds.size()));
    std::ranges::transform(more.rounds, sum.rounds, sum.rounds.begin(), std::plus{});
    sum.lines.insert(sum.lines.end(), more.lines.begin(), more.lines.end());
}

bool is_beyond_chance(const OwnCost& was, const OwnCost& is) {
    const double change = is.per_request - was.per_request;
    const auto at = [](const OwnCost& cost, std::size_t round) {
        return round < cost.rounds.size() ? cost.rounds[round] : 0;
    };
    for (std::size_t round = 0; round < std::max(was.rounds.size(), is.rounds.size()); ++round) {
        if ((at(is, round) - at(was, round)) / change < 0.2) return false;
    }
    return std::abs(change) >= std::max(1.0, std::hypot(sampling_error(was), sampling_error(is)));
}

/// Lines move with any edit, so they are matched by what they call and what they cost.
OwnLine changed_line(const OwnCost& dearer, const OwnCost& other) {
    if (dearer.lines.empty()) return {};
    OwnLine changed = std::ranges::max(dearer.lines, {}, [&](const OwnLine& line) {
        double unmatched = line.per_request;
        for (const OwnLine& twin : other.lines) {
            if (twin.via == line.via)
                unmatched = std::min(unmatched, std::abs(line.per_request - twin.per_request));
        }
        return static_cast<float>(unmatched);
    });
    // Of several callers, the dearest need not be the one that changed.
    std::erase_if(changed.callers, [](const Caller& caller) { return caller.share < 0.9; });
    return changed;
}

/// A function that only changed its name is gone from one side and new on the other, at about the same cost.
void drop_renamed(std::vector<CostChange>& changes) {
    for (CostChange& added : changes) {
        const auto gone = std::ranges::find_if(changes, [&](const CostChange& each) {
            return added.base == 0 && each.head == 0 && each.base > 0 &&
                   std::abs(each.base - added.head) <= 0.1 * added.head;
        });
        if (gone != changes.end()) added.base = std::exchange(gone->base, 0);
    }
    std::erase_if(changes, [](const CostChange& each) { return std::abs(each.head - each.base) < 1; });
}

/// A run with a verdict of `worse` or `better`.
class Decided {
public:
    explicit Decided(const Run& run) : run_{run}, comparison_{run.comparisons.front()} {}

    [[nodiscard]] bool voted(Metric metric) const {
        const auto votes = [&](const Contrasts& contrasts) {
            return contrasts.contains(metric) && contrasts.at(metric).verdict == comparison_.verdict;
        };
        return votes(comparison_.metrics) ||
               std::ranges::any_of(comparison_.requests, votes, &RouteComparison::metrics);
    }

    /// By how much head is the worse, in a `worse`; or the better.
    [[nodiscard]] double shift(Metric metric) const {
        const auto in = [&](const ServerResult& server) {
            const RouteResult* route = server.request(changed_route(comparison_));
            return value_of(route != nullptr ? route->metrics : server.metrics, metric).value_or(0);
        };
        return sign() * (in(run_.servers[1]) - in(run_.servers[0]));
    }

    /// The same at the near end of its interval.
    [[nodiscard]] double least_shift(Metric metric) const {
        const auto interval = run_.contrast("head", metric).interval();
        if (!interval || !changed_route(comparison_).empty()) return shift(metric);
        return value_of(run_.servers[0].metrics, metric).value_or(0) *
               (sign() > 0 ? interval->low - 1 : 1 - interval->high);
    }

    [[nodiscard]] bool is_in_dependency() const {
        return voted(Metric::total_cpu_ns_per_request) &&
               shift(Metric::total_cpu_ns_per_request) > 2 * shift(Metric::cpu_ns_per_request);
    }

    [[nodiscard]] bool is_in_waiting() const {
        if (is_in_dependency()) return false;
        // On a busy host, more CPU also means more time in the queue for it, which blocks no thread.
        const Why blocked = by(CostBasis::waiting, Cause::waiting);
        if (voted(Metric::cpu_ns_per_request) && blocked.basis && blocked.changes.empty() &&
            blocked.unavailable.empty())
            return false;
        const double waited_ns = 1e3 * least_shift(Metric::unloaded_latency_p50_us);
        const double cpu_ns = shift(Metric::cpu_ns_per_request);
        if (voted(Metric::unloaded_latency_p50_us) && waited_ns > 4 * cpu_ns &&
            (waited_ns > 20e3 || !voted(Metric::cpu_ns_per_request)))
            return true;
        return voted(Metric::requests_per_second) &&
               run_.contrast("head", Metric::cpu_ns_per_request).verdict == Verdict::same;
    }

    [[nodiscard]] bool has(CostBasis basis) const { return run_.servers[1].own_costs.contains(basis); }

    /// With the changes only if some go the verdict's way.
    [[nodiscard]] Why by(CostBasis basis, Cause cause) const {
        if (!has(basis)) return {cause};
        const OwnCosts& is = run_.servers[1].own_costs.at(basis);
        Why why{cause, basis, cost_changes(run_.servers[0].own_costs.at(basis), is), is.unavailable};
        if (sign() < 0) std::ranges::reverse(why.changes);
        const double largest = why.changes.empty() ? 0 : sign() * (why.changes[0].head - why.changes[0].base);
        std::erase_if(why.changes, [&](const CostChange& each) {
            return largest <= 0 || std::abs(each.head - each.base) < largest / 20;
        });
        why.changes.resize(std::min(why.changes.size(), changes_kept));
        return why;
    }

    /// In the whole server.
    [[nodiscard]] double more_instructions() const {
        if (!has(CostBasis::instructions)) return 0;
        const auto total = [](const ServerResult& side) {
            return side.own_costs.at(CostBasis::instructions).total_per_request;
        };
        return total(run_.servers[1]) - total(run_.servers[0]);
    }

    [[nodiscard]] bool instructions_suffice() const {
        const double more = sign() * more_instructions();
        const double each_ns =
            voted(Metric::syscalls_per_request) ? usual_instruction_ns : slowest_instruction_ns;
        return more > 0 &&
               (!voted(Metric::cpu_ns_per_request) || more * each_ns >= shift(Metric::cpu_ns_per_request));
    }

    [[nodiscard]] bool is_in_instructions() const {
        return instructions_suffice() && !by(CostBasis::instructions, Cause::instructions).changes.empty();
    }

private:
    [[nodiscard]] double sign() const { return comparison_.verdict == Verdict::worse ? 1 : -1; }

    const Run& run_;
    const Comparison& comparison_;
};

bool is_decided(const Run& run) {
    return !run.comparisons.empty() &&
           (run.comparisons[0].verdict == Verdict::worse || run.comparisons[0].verdict == Verdict::better);
}

}  // namespace

std::vector<CostChange> cost_changes(const OwnCosts& base, const OwnCosts& head) {
    std::map<std::pair<std::string, std::string>, std::pair<OwnCost, OwnCost>> sides;
    for (const OwnCost& cost : base.functions) add_cost(sides[{cost.function, cost.kind}].first, cost);
    for (const OwnCost& cost : head.functions) add_cost(sides[{cost.function, cost.kind}].second, cost);
    std::vector<CostChange> changes;
    for (const auto& [key, both] : sides) {
        const auto& [was, is] = both;
        if (!is_beyond_chance(was, is)) continue;
        changes.push_back({key.first, key.second, was.per_request, is.per_request,
                           is.per_request > was.per_request ? changed_line(is, was) : changed_line(was, is)});
    }
    drop_renamed(changes);
    std::ranges::stable_sort(changes, std::greater{}, [](const CostChange& each) {
        return static_cast<float>(each.head - each.base);
    });
    return changes;
}

std::string changed_route(const Comparison& comparison) {
    if (!comparison.decided_by_request.empty()) return comparison.decided_by_request;
    std::map<double, std::string> changed;
    for (const RouteComparison& route : comparison.requests) {
        const auto cpu = route.metrics.find(Metric::cpu_ns_per_request);
        if (cpu != route.metrics.end() && cpu->second.verdict == comparison.verdict)
            changed[std::abs(std::log(cpu->second.ratio().value_or(1)))] = route.name;
    }
    return changed.empty() || 2 * changed.size() > comparison.requests.size() ? "" : changed.rbegin()->second;
}

std::optional<CostBasis> next_basis(const Run& run) {
    if (!is_decided(run)) return std::nullopt;
    const Decided decided{run};
    const CostBasis first =
        decided.is_in_waiting() || decided.is_in_dependency() ? CostBasis::waiting : CostBasis::instructions;
    if (!decided.has(first)) return first;
    const bool wants_samples = first == CostBasis::instructions && !decided.is_in_instructions() &&
                               decided.voted(Metric::cpu_ns_per_request);
    return wants_samples && !decided.has(CostBasis::cpu) ? std::optional{CostBasis::cpu} : std::nullopt;
}

std::optional<Why> why_of(const Run& run) {
    if (!is_decided(run) || run.servers[1].own_costs.empty()) return std::nullopt;
    const Decided decided{run};
    if (decided.is_in_dependency()) return decided.by(CostBasis::waiting, Cause::dependency);
    if (decided.is_in_waiting()) return decided.by(CostBasis::waiting, Cause::waiting);
    if (decided.is_in_instructions()) {
        Why why = decided.by(CostBasis::instructions, Cause::instructions);
        why.total_change = decided.more_instructions();
        return why;
    }
    const std::string uncounted = decided.by(CostBasis::instructions, Cause::unknown).unavailable;
    const bool nothing_else_moved =
        uncounted.empty() && !decided.instructions_suffice() &&
        run.contrast("head", Metric::syscalls_per_request).verdict == Verdict::same;
    Why why = decided.by(CostBasis::cpu, decided.voted(Metric::syscalls_per_request)  ? Cause::syscalls
                                         : !decided.voted(Metric::cpu_ns_per_request) ? Cause::unknown
                                         : nothing_else_moved                         ? Cause::cache_or_layout
                                                                                      : Cause::cpu);
    why.uncounted = uncounted;
    return why;
}

}  // namespace layerbench
