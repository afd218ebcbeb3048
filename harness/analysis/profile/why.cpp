#include "harness/analysis/profile/why.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/analysis/profile/cost_changes.hpp"

namespace layerbench {
namespace {

constexpr std::size_t changes_kept = 6;

/// Once functions account for this share of the change, nothing more is measured.
constexpr double enough_explained = 0.5;

/// A second of samples seldom shows where a change of CPU lies that is smaller than this share.
constexpr double least_sampled_change = 0.05;

/// An instruction that waits for nothing takes no longer. A change that needs more has another cause.
constexpr double slowest_instruction_ns = 0.5;

/// By this factor the host's speed may have changed since the verdict.
constexpr double host_drift = 1.5;

/// Where a request's time changed by this many times its CPU, the waits are looked at first.
constexpr double waiting_is_likely = 2;

// By this many times, and by this much, it was waiting even if no thread blocked. Less may be a queue for the
// CPU.
constexpr double waiting_is_certain = 4;
constexpr double least_certain_wait_ns = 20e3;

template <typename Test>
bool any_row(const Comparison& comparison, Test holds) {
    const auto in = [&](const Contrasts& rows) {
        return std::ranges::any_of(rows, [&](const auto& row) { return holds(row.first, row.second); });
    };
    return in(comparison.metrics) || std::ranges::any_of(comparison.requests, in, &RouteComparison::metrics);
}

bool is_of_speed(Metric metric) {
    return metric.is_timing() || metric.check() == CheckName::scaling;
}

enum class Certainty { likely, proven };

/// The change that a verdict found. Its shifts are positive if they go the way that is being explained.
class JudgedChange {
public:
    explicit JudgedChange(const Run& run)
        : run_{run},
          comparison_{run.comparisons.front()},
          direction_{explained_direction(comparison_)},
          route_{changed_route(comparison_)} {}

    [[nodiscard]] double sign() const { return direction_ == Verdict::worse ? 1 : -1; }

    [[nodiscard]] bool voted(Metric metric) const {
        return any_row(comparison_, [&](Metric each, const Contrast& row) {
            return each == metric && row.verdict == direction_;
        });
    }

    [[nodiscard]] double cpu_ns() const { return shift_ns(cpu_row()); }
    [[nodiscard]] double most_cpu_ns() const {
        return std::max({0.0, cpu_ns(), shift_ns(Metric::cpu_ns_per_request),
                         shift_ns(Metric::sustained_cpu_ns_per_request)});
    }
    [[nodiscard]] double base_cpu_ns() const { return value_in(0, cpu_row()).value_or(0); }
    [[nodiscard]] bool is_small() const { return cpu_ns() < least_sampled_change * base_cpu_ns(); }

    /// Measuring stops at the first row that is certain, so CPU may have moved without a vote.
    [[nodiscard]] bool is_in_cpu() const { return voted(cpu_row()) || (cpu_ns() > 0 && !is_small()); }

    /// By how much a request's time changed, to go by latencies and req/s. Those without a vote prove
    /// nothing.
    [[nodiscard]] double elapsed_ns(Certainty certainty) const {
        double most = 0;
        for (const Metric metric : Metric::all()) {
            const bool counts = voted(metric) || (certainty == Certainty::likely && is_beyond_margin(metric));
            if (is_of_speed(metric) && metric->unit != Unit::nanoseconds && counts)
                most = std::max(most, shift_ns(metric, certainty));
        }
        return most;
    }

    [[nodiscard]] bool may_be_waiting() const {
        return elapsed_ns(Certainty::likely) > (is_in_cpu() ? waiting_is_likely * cpu_ns() : 0);
    }

    [[nodiscard]] bool must_be_waiting() const {
        return elapsed_ns(Certainty::proven) >
               (is_in_cpu() ? std::max(waiting_is_certain * cpu_ns(), least_certain_wait_ns) : 0);
    }

    [[nodiscard]] bool is_in_dependency() const {
        return voted(Metric::total_cpu_ns_per_request) &&
               shift_ns(Metric::total_cpu_ns_per_request) > 2 * cpu_ns();
    }

private:
    [[nodiscard]] bool is_beyond_margin(Metric metric) const {
        const Contrast row = run_.contrast(comparison_.head, metric);
        return row.verdict && row.margin &&
               std::abs(std::log(row.ratio().value_or(1))) > std::log1p(*row.margin);
    }

    [[nodiscard]] Metric cpu_row() const {
        if (is_on_several_cpus(comparison_)) return Metric::scaled_cpu_ns_per_request;
        return !voted(Metric::cpu_ns_per_request) && voted(Metric::sustained_cpu_ns_per_request)
                   ? Metric::sustained_cpu_ns_per_request
                   : Metric::cpu_ns_per_request;
    }

    [[nodiscard]] std::optional<double> value_in(std::size_t side, Metric metric) const {
        const RouteResult* route = run_.servers[side].request(route_);
        return value_of(route != nullptr && !route_.empty() ? route->metrics : run_.servers[side].metrics,
                        metric);
    }

    /// One stall in a hundred requests, which holds up every connection, is enough to move a p99.
    [[nodiscard]] double ns_per_request(Metric metric, double value) const {
        if (metric->unit == Unit::nanoseconds) return value;
        if (metric->unit == Unit::per_second) return 1e9 / value;
        if (metric == Metric::unloaded_latency_p50_us) return 1e3 * value;
        return 1e3 * value * (1 - metric->percentile) / std::max(run_.conditions.connections, 1U);
    }

    [[nodiscard]] double shift_ns(Metric metric, Certainty certainty = Certainty::likely) const {
        const auto was = value_in(0, metric);
        auto is = value_in(1, metric);
        if (!was || !is) return 0;
        const auto interval = run_.contrast(comparison_.head, metric).interval();
        if (certainty == Certainty::proven && interval && route_.empty())
            is = *was * std::clamp(1.0, interval->low, interval->high);
        return sign() * (ns_per_request(metric, *is) - ns_per_request(metric, *was));
    }

    const Run& run_;
    const Comparison& comparison_;
    Verdict direction_;
    std::string route_;
};

/// What has been measured of each function, held against the change.
class FunctionCosts {
public:
    explicit FunctionCosts(const Run& run) : run_{run}, change_{run} {}

    /// What is worth measuring, the likeliest first.
    [[nodiscard]] std::vector<CostBasis> bases() const {
        if (change_.is_in_dependency()) return {CostBasis::waiting};
        // valgrind runs one thread at a time.
        if (is_on_several_cpus(run_.comparisons.front())) return {CostBasis::waiting, CostBasis::cpu};
        std::vector<CostBasis> order;
        if (change_.may_be_waiting()) order.push_back(CostBasis::waiting);
        if (change_.is_in_cpu() && !change_.is_small()) order.push_back(CostBasis::cpu);
        if (change_.is_in_cpu() || !change_.must_be_waiting()) order.push_back(CostBasis::instructions);
        if (change_.is_in_cpu() && change_.is_small()) order.push_back(CostBasis::cpu);
        return order;
    }

    [[nodiscard]] bool has(CostBasis basis) const { return run_.servers[1].own_costs.contains(basis); }

    [[nodiscard]] bool explains(CostBasis basis) const {
        double found = 0;
        for (const CostChange& each : changes_by(basis)) found += std::max(0.0, shift_of(each));
        return found > 0 && (basis == CostBasis::instructions ? instructions_suffice()
                                                              : found >= enough_explained * whole(basis));
    }

    [[nodiscard]] Why conclusion() const {
        if (change_.is_in_dependency()) return shown_by(CostBasis::waiting, Cause::dependency);
        const std::vector<CostBasis> order = bases();
        const auto found = std::ranges::find_if(order, [this](CostBasis basis) { return explains(basis); });
        const CostBasis basis = found != order.end()        ? *found
                                : change_.must_be_waiting() ? CostBasis::waiting
                                                            : CostBasis::cpu;
        if (basis == CostBasis::waiting || change_.must_be_waiting()) {
            Why why = shown_by(basis, Cause::waiting);
            why.unavailable = obstacle_to(CostBasis::waiting);
            return why;
        }
        if (basis == CostBasis::instructions) return shown_by(basis, Cause::instructions);
        Why why = shown_by(basis, cause_in_cpu());
        if (explains(basis) && why.changes.front().line.one_in) why.cause = Cause::rare_work;
        why.uncounted = obstacle_to(CostBasis::instructions);
        return why;
    }

private:
    [[nodiscard]] const OwnCosts& costs(std::size_t side, CostBasis basis) const {
        return run_.servers[side].own_costs.at(basis);
    }
    [[nodiscard]] std::string obstacle_to(CostBasis basis) const {
        return has(basis) ? costs(1, basis).unavailable : "";
    }
    [[nodiscard]] double shift_of(const CostChange& each) const {
        return change_.sign() * (each.head - each.base);
    }

    [[nodiscard]] double seen_in_all(CostBasis basis) const {
        return has(basis)
                   ? change_.sign() * (costs(1, basis).total_per_request - costs(0, basis).total_per_request)
                   : 0;
    }

    /// Samples that differ far more than the verdict's figures did are of something else, such as a cold
    /// cache.
    [[nodiscard]] bool samples_overshoot() const {
        const double noise = least_sampled_change * costs(0, CostBasis::cpu).total_per_request;
        return seen_in_all(CostBasis::cpu) > 2 * host_drift * change_.most_cpu_ns() + noise;
    }

    /// The change in the whole server. Of CPU, the verdict's many processes know it better than the samples'
    /// two, so it is the verdict's at the speed that the host had for the samples.
    [[nodiscard]] double whole(CostBasis basis) const {
        const double seen = seen_in_all(basis);
        const double cpu_ns = std::max(0.0, change_.cpu_ns());
        if (basis == CostBasis::instructions) return seen;
        if (basis == CostBasis::waiting)
            return std::max(seen + cpu_ns, change_.elapsed_ns(Certainty::likely) / host_drift);
        const double slowdown =
            std::clamp(costs(0, basis).total_per_request / std::max(change_.base_cpu_ns(), 1.0),
                       1 / host_drift, host_drift);
        return std::clamp(seen, slowdown * cpu_ns, slowdown * change_.most_cpu_ns());
    }

    [[nodiscard]] bool instructions_suffice() const {
        const double more = whole(CostBasis::instructions);
        return more > 0 && (!change_.is_in_cpu() || more * slowest_instruction_ns >= change_.cpu_ns());
    }

    /// Those that go the change's way come first. Empty if none of them matters.
    [[nodiscard]] std::vector<CostChange> changes_by(CostBasis basis) const {
        if (!has(basis) || (basis == CostBasis::cpu && samples_overshoot())) return {};
        std::vector<CostChange> changes = cost_changes(costs(0, basis), costs(1, basis));
        // Of a small change, samples find only what is new or far dearer. A large function wavers by more.
        if (basis == CostBasis::cpu && change_.is_small())
            std::erase_if(changes, [](const CostChange& each) {
                return std::max(each.base, each.head) < host_drift * std::min(each.base, each.head);
            });
        if (change_.sign() < 0) std::ranges::reverse(changes);
        if (changes.empty() || shift_of(changes.front()) <= std::max(0.0, whole(basis) / 20)) return {};
        const double least = shift_of(changes.front()) / 20;
        std::erase_if(changes, [&](const CostChange& each) { return std::abs(shift_of(each)) < least; });
        return changes;
    }

    [[nodiscard]] Why shown_by(CostBasis basis, Cause cause) const {
        if (!has(basis)) return {cause};
        Why why{cause, basis, changes_by(basis), obstacle_to(basis)};
        why.changes.resize(std::min(why.changes.size(), changes_kept));
        if (why.unavailable.empty()) why.total_change = change_.sign() * whole(basis);
        return why;
    }

    [[nodiscard]] Cause cause_in_cpu() const {
        if (change_.voted(Metric::syscalls_per_request)) return Cause::syscalls;
        if (!change_.is_in_cpu()) return Cause::unknown;
        const bool nothing_else_moved =
            has(CostBasis::instructions) && obstacle_to(CostBasis::instructions).empty() &&
            !instructions_suffice() &&
            run_.contrast("head", Metric::syscalls_per_request).verdict == Verdict::same;
        return nothing_else_moved && !explains(CostBasis::cpu) ? Cause::cache_or_layout : Cause::cpu;
    }

    const Run& run_;
    JudgedChange change_;
};

bool found_a_change(const Run& run) {
    if (run.comparisons.empty()) return false;
    const auto& verdict = run.comparisons.front().verdict;
    return verdict == Verdict::worse || verdict == Verdict::better || verdict == Verdict::mixed;
}

}  // namespace

Verdict explained_direction(const Comparison& comparison) {
    const auto a_timing_is = [&](Verdict verdict) {
        return any_row(comparison, [&](Metric metric, const Contrast& row) {
            return metric.is_timing() && row.verdict == verdict;
        });
    };
    const bool is_gain = comparison.verdict == Verdict::mixed
                             ? a_timing_is(Verdict::better) && !a_timing_is(Verdict::worse)
                             : comparison.verdict == Verdict::better;
    return is_gain ? Verdict::better : Verdict::worse;
}

bool is_on_several_cpus(const Comparison& comparison) {
    const auto voted = [&](auto is_of_kind) {
        return any_row(comparison, [&](Metric metric, const Contrast& row) {
            return is_of_kind(metric) && row.verdict == explained_direction(comparison);
        });
    };
    return voted(is_of_speed) && !voted([](Metric metric) { return metric.is_timing(); });
}

std::string changed_route(const Comparison& comparison) {
    if (!comparison.decided_by_request.empty()) return comparison.decided_by_request;
    std::map<double, std::string> changed;
    for (const RouteComparison& route : comparison.requests) {
        const auto cpu = route.metrics.find(Metric::cpu_ns_per_request);
        if (cpu != route.metrics.end() && cpu->second.verdict == explained_direction(comparison))
            changed[std::abs(std::log(cpu->second.ratio().value_or(1)))] = route.name;
    }
    return changed.empty() || 2 * changed.size() > comparison.requests.size() ? "" : changed.rbegin()->second;
}

std::optional<CostBasis> next_basis(const Run& run) {
    if (!found_a_change(run)) return std::nullopt;
    const FunctionCosts costs{run};
    for (const CostBasis basis : costs.bases()) {
        if (!costs.has(basis)) return basis;
        if (costs.explains(basis)) break;
    }
    return std::nullopt;
}

std::optional<Why> why_of(const Run& run) {
    if (!found_a_change(run) || run.servers[1].own_costs.empty()) return std::nullopt;
    return FunctionCosts{run}.conclusion();
}

}  // namespace layerbench
