#include "harness/measure/rotations/sharing.hpp"

namespace layerbench {
namespace {

constexpr unsigned tries_to_confirm_sharing = 12;
constexpr Duration time_to_confirm_sharing = 6s;

RoughCost rough_cost_of(const Subject& examined) {
    const Traits& traits = examined.traits;
    return {traits.cpu_unavailable.empty() ? in_ns(traits.loaded_cpu) : 0, *in_us(traits.unloaded_latency)};
}

}  // namespace

/// They were examined cold, so it takes warm laps alone to be sure. A busy host can fake that once, so the
/// gap must last through several tries.
bool must_take_turns(const Subject& base, const Subject& head, RoughCosts together,
                     const std::function<RoughCosts(bool alone)>& costs_when, ProblemLog& problems) {
    const RoughCosts examined{rough_cost_of(base), rough_cost_of(head)};
    if (!disagree(together, examined)) return false;
    RoughCosts alone = costs_when(true);
    const auto is_base_spoilt = [&] {
        return is_several_times(alone.base, examined.base) &&
               is_several_times(examined.head, examined.base) &&
               is_several_times(together.base, examined.base);
    };
    const auto give_up = Clock::now() + time_to_confirm_sharing;
    for (unsigned tries = 0; tries < tries_to_confirm_sharing && Clock::now() < give_up; ++tries) {
        if (!is_base_spoilt() && !disagree(together, alone)) return false;
        const bool is_alone = tries % 2 == 1;
        RoughCosts& costs = is_alone ? alone : together;
        costs = least_of(costs, costs_when(is_alone));
    }
    const std::string remedy =
        "They share something, such as a database or a file. Give each side its own, with {side} or {dir}, "
        "or have layerbench start it as a dependency.";
    if (is_base_spoilt()) {
        problems.fail(ProblemCode::not_measured, base.name,
                      "Ever since head first ran, base costs several times what it did before. " + remedy);
    }
    if (!disagree(together, alone)) return false;
    problems.note(ProblemCode::shared_state, {},
                  "A side cost several times more or less beside the other than alone, so they "
                  "ran by turns, which resolves far less. " +
                      remedy);
    return true;
}

}  // namespace layerbench
