#pragma once

#include "harness/analysis/verdict/verdict.hpp"

// What a run says of each route of a mix.
namespace layerbench {

/// Head against base in each route. For a verdict, a route votes too, but only on a large and clear change:
/// it is measured briefly, and there are many.
std::vector<RouteComparison> compare_routes(const Comparison& comparison,
                                            const std::vector<MixedRequest>& mix, const ServerResult& base,
                                            const ServerResult& head, const Rule& rule);

/// The deviations that a route's interval needs to hold at all of these checkpoints. Its vote at the end is
/// one look, and needs fewer.
double z_for_routes(const Checkpoints& checkpoints, std::size_t routes, const Voting& voting);

/// Whether the pairs so far prove one of a mix's routes worse, and leave none that looks better unproven.
bool are_settled_by_a_route(const std::vector<Pair>& pairs, std::size_t routes, const Voting& voting,
                            double z);

struct RouteDecision : Decision {
    std::string request;  ///< Empty where the mix as a whole decided.
};

/// A route that got worse counts whatever the mix did. One that got better, and any count, decides only where
/// the mix is the same.
RouteDecision decide_with_routes(Decision by_mix, const Comparison& comparison,
                                 std::optional<Metric> decide_by);

/// Gives each server's routes their timings, from the turns and the pairs.
void add_route_timings(Run& run);

/// The run's servers with one route's figures in place of the mix's.
Run run_of_route(const Run& run, const std::string& route);

}  // namespace layerbench
