#include "harness/measure/capacity/searching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/analysis/capacity/capacity_verdict.hpp"
#include "harness/analysis/capacity/unbroken.hpp"
#include "harness/measure/capacity/stepper.hpp"
#include "harness/output/format.hpp"

namespace layerbench {
namespace {

/// The first run at a rate only has to point the way, and is half as long.
Duration length_of_run(double rate, const Search& search, const SearchPlan& plan) {
    const bool is_first = std::ranges::count(search.steps, rate, &Step::rate_per_second) == 0;
    return from_seconds(
        std::max(plan.conditions.duration_s / (is_first ? 2 : 1), fewest_requests(plan.rule.limits) / rate));
}

}  // namespace

std::vector<Search> search_capacity(Launcher& launcher, LoadSources& sources,
                                    const std::vector<const Subject*>& subjects, const SearchPlan& plan,
                                    Progress& progress, std::mt19937_64& random) {
    const bool is_pair = subjects.size() > 1;
    progress.stage(is_pair ? "base and head at each rate" : "rates on " + subjects[0]->name);
    progress.expect(plan.deadline - Clock::now());
    std::vector<Stepper> steppers;
    steppers.reserve(subjects.size());
    std::vector<Search> searches;
    for (const Subject* subject : subjects) {
        Stepper& stepper = steppers.emplace_back(launcher, sources, *subject, plan.conditions);
        searches.push_back({stepper.warm_up((plan.deadline - Clock::now()) / 10), plan.conditions.repeats});
        if (is_pair) stepper.make_way();
    }
    std::vector<std::size_t> order(subjects.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);

    const auto deadline = plan.deadline - plan.unbroken * std::ssize(subjects);
    Duration overhead{0};
    unsigned round = 1;
    for (;; ++round) {
        const auto level = is_pair ? next_shared_level(searches[0], searches[1], plan.rule)
                                   : next_level(searches[0], plan.rule.limits);
        if (!level) break;
        const double rate = rate_at(*level);
        const Duration time = length_of_run(rate, searches[0], plan);
        const Duration load_time = time * std::ssize(subjects);
        const auto began = Clock::now();
        if (began + load_time + overhead > deadline + (round == 1 ? 10s : 0s)) break;
        progress.detail(fmt::format("run {}, at {} req/s", round, format_count(rate)));
        const std::uint64_t seed = random();
        for (const std::size_t side : order) {
            searches[side].steps.push_back(steppers[side].take(rate, time, plan.rule.limits, round, seed));
            if (is_pair) steppers[side].make_way();
        }
        std::ranges::reverse(order);
        overhead = Clock::now() - began - load_time;
    }
    for (const std::size_t side : order) {
        while (const auto level = plan.unbroken > 0s ? next_unbroken_level(searches[side], plan.rule.limits)
                                                     : std::nullopt) {
            const double rate = rate_at(*level);
            const Duration time =
                std::max(plan.unbroken, from_seconds(fewest_requests(plan.rule.limits) / rate));
            progress.detail(fmt::format("{} for {:.0f} s, at {} req/s", subjects[side]->name, seconds(time),
                                        format_count(rate)));
            searches[side].unbroken.push_back(
                steppers[side].take(rate, time, plan.rule.limits, round++, random()));
        }
        steppers[side].make_way();
    }
    return searches;
}

}  // namespace layerbench
