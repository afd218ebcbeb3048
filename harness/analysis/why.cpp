#include "harness/analysis/why.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

constexpr std::size_t changes_kept = 6;

/// Instructions that miss the cache can take this long each. A change that needs more has another cause.
constexpr double slowest_instruction_ns = 10;

/// Three deviations of a figure that rests on so many samples.
double sampling_error(const OwnCost& cost) {
    return cost.samples == 0 ? 0 : 3 * cost.per_request / std::sqrt(static_cast<double>(cost.samples));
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
            const RouteResult* route = server.request(comparison_.decided_by_request);
            return value_of(route != nullptr ? route->metrics : server.metrics, metric).value_or(0);
        };
        return sign() * (in(run_.servers[1]) - in(run_.servers[0]));
    }

    [[nodiscard]] bool is_in_dependency() const {
        return voted(Metric::total_cpu_ns_per_request) &&
               shift(Metric::total_cpu_ns_per_request) > 2 * shift(Metric::cpu_ns_per_request);
    }

    [[nodiscard]] bool is_in_waiting() const {
        const double waited_ns = 1e3 * shift(Metric::unloaded_latency_p50_us);
        if (is_in_dependency()) return false;
        if (!voted(Metric::cpu_ns_per_request))
            return voted(Metric::unloaded_latency_p50_us) || voted(Metric::requests_per_second);
        return voted(Metric::unloaded_latency_p50_us) && waited_ns > 20e3 &&
               waited_ns > 4 * shift(Metric::cpu_ns_per_request);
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

    [[nodiscard]] bool is_in_instructions() const {
        const CostBasis basis = CostBasis::instructions;
        if (by(basis, Cause::instructions).changes.empty()) return false;
        const double more = sign() * (run_.servers[1].own_costs.at(basis).total_per_request -
                                      run_.servers[0].own_costs.at(basis).total_per_request);
        return more > 0 && (!voted(Metric::cpu_ns_per_request) ||
                            more * slowest_instruction_ns >= shift(Metric::cpu_ns_per_request));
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
    for (const OwnCost& cost : base.functions) sides[{cost.function, cost.kind}].first = cost;
    for (const OwnCost& cost : head.functions) sides[{cost.function, cost.kind}].second = cost;
    std::vector<CostChange> changes;
    for (const auto& [key, both] : sides) {
        const auto& [was, is] = both;
        if (!is_beyond_chance(was, is)) continue;
        const std::vector<OwnLine>& lines = (is.per_request > was.per_request ? is : was).lines;
        changes.push_back({key.first, key.second, was.per_request, is.per_request,
                           lines.empty() ? OwnLine{} : lines.front()});
    }
    std::ranges::stable_sort(changes, std::greater{}, [](const CostChange& each) {
        return static_cast<float>(each.head - each.base);
    });
    return changes;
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
    if (decided.is_in_instructions()) return decided.by(CostBasis::instructions, Cause::instructions);

    const std::string uncounted = decided.by(CostBasis::instructions, Cause::unknown).unavailable;
    if (decided.voted(Metric::syscalls_per_request)) return decided.by(CostBasis::cpu, Cause::syscalls);
    if (!decided.voted(Metric::cpu_ns_per_request)) return Why{.unavailable = uncounted};
    const bool same_syscalls = run.contrast("head", Metric::syscalls_per_request).verdict == Verdict::same;
    Why why =
        decided.by(CostBasis::cpu, uncounted.empty() && same_syscalls ? Cause::cache_or_layout : Cause::cpu);
    if (!uncounted.empty()) why.unavailable = uncounted;
    return why;
}

}  // namespace layerbench
