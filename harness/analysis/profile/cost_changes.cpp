#include "harness/analysis/profile/cost_changes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace layerbench {
namespace {

/// By so much a function's time differs between two processes of one program, however many samples there are.
constexpr double share_between_processes = 0.04;

/// What is said of a function's change, such as who called it, must hold for this share of the change.
constexpr double most_of_a_change = 0.7;

/// Three deviations of a figure that was sampled.
double sampling_error(const OwnCost& cost) {
    if (cost.samples == 0) return 0;
    const double deviation =
        cost.deviation.value_or(cost.per_request / std::sqrt(static_cast<double>(cost.samples)));
    return std::hypot(3 * deviation, share_between_processes * cost.per_request);
}

void add_cost(OwnCost& sum, const OwnCost& more) {
    sum.per_request += more.per_request;
    if (more.deviation) sum.deviation = std::hypot(sum.deviation.value_or(0), *more.deviation);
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

std::string first_caller(const OwnLine& line) {
    return line.callers.empty() ? "" : line.callers.front().function;
}

double cost_for_caller(const OwnCost& cost, const std::string& caller) {
    double sum = 0;
    for (const OwnLine& line : cost.lines) sum += first_caller(line) == caller ? line.per_request : 0;
    return sum;
}

double cost_of_rare_work(const OwnCost& cost) {
    double sum = 0;
    for (const OwnLine& line : cost.lines) sum += line.one_in ? line.per_request : 0;
    return sum;
}

/// Lines move with any edit, so they are matched by their caller, what they call and what they cost.
OwnLine changed_line(const OwnCost& dearer, const OwnCost& other) {
    if (dearer.lines.empty()) return {};
    const auto rise_from_caller_of = [&](const OwnLine& line) {
        return cost_for_caller(dearer, first_caller(line)) - cost_for_caller(other, first_caller(line));
    };
    OwnLine changed = std::ranges::max(dearer.lines, {}, [&](const OwnLine& line) {
        double unmatched = line.per_request;
        for (const OwnLine& twin : other.lines) {
            if (twin.via == line.via && first_caller(twin) == first_caller(line))
                unmatched = std::min(unmatched, std::abs(line.per_request - twin.per_request));
        }
        return std::pair{static_cast<float>(rise_from_caller_of(line)), static_cast<float>(unmatched)};
    });
    const double most = most_of_a_change * (dearer.per_request - other.per_request);
    if (cost_of_rare_work(dearer) - cost_of_rare_work(other) < most) changed.one_in.reset();
    if (rise_from_caller_of(changed) < most) changed.callers.clear();
    // Of several callers, the dearest need not be the one that changed.
    std::erase_if(changed.callers, [](const Caller& caller) { return caller.share < 0.9; });
    return changed;
}

/// A line that several functions share, and that changed for one of them alone, is that one's change.
CostChange change_of(const OwnCost& was, const OwnCost& is) {
    const bool rose = is.per_request > was.per_request;
    OwnLine line = rose ? changed_line(is, was) : changed_line(was, is);
    const std::string caller = first_caller(line);
    const bool is_shared = std::ranges::any_of((rose ? is : was).lines, [&](const OwnLine& each) {
        return each.location == line.location && !each.callers.empty() && first_caller(each) != caller;
    });
    if (caller.empty() || !is_shared) return {is.function, is.kind, was.per_request, is.per_request, line};
    line.location = line.callers.front().location;
    line.callers.erase(line.callers.begin());
    if (line.via.empty()) line.via = is.function;
    // What only moved to it from another caller is no change.
    const double head = cost_for_caller(is, caller);
    const double in_all = is.per_request - was.per_request;
    const double change =
        std::clamp(head - cost_for_caller(was, caller), std::min(0.0, in_all), std::max(0.0, in_all));
    return {caller, is.kind, head - change, head, line};
}

/// A function that only changed its name is gone from one side and new on the other, at about the same cost.
void drop_renamed(std::vector<CostChange>& changes) {
    for (CostChange& added : changes) {
        const auto gone = std::ranges::find_if(changes, [&](const CostChange& each) {
            return added.base == 0 && each.head == 0 && each.base > 0 &&
                   std::abs(each.base - added.head) <= 0.25 * added.head;
        });
        if (gone != changes.end()) added.base = std::exchange(gone->base, 0);
    }
    std::erase_if(changes, [](const CostChange& each) { return std::abs(each.head - each.base) < 1; });
}

}  // namespace

std::vector<CostChange> cost_changes(const OwnCosts& base, const OwnCosts& head) {
    std::map<std::pair<std::string, std::string>, std::pair<OwnCost, OwnCost>> sides;
    for (const OwnCost& cost : base.functions) add_cost(sides[{cost.function, cost.kind}].first, cost);
    for (const OwnCost& cost : head.functions) add_cost(sides[{cost.function, cost.kind}].second, cost);
    std::vector<CostChange> changes;
    for (auto& [key, both] : sides) {
        auto& [was, is] = both;
        std::tie(is.function, is.kind) = key;
        if (is_beyond_chance(was, is)) changes.push_back(change_of(was, is));
    }
    drop_renamed(changes);
    std::ranges::stable_sort(changes, std::greater{}, [](const CostChange& each) {
        return static_cast<float>(each.head - each.base);
    });
    return changes;
}

}  // namespace layerbench
