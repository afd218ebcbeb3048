#include "harness/measure/rotations/pair.hpp"

#include <algorithm>
#include <list>

#include "harness/measure/cpu_account.hpp"
#include "harness/measure/rotations/rotation.hpp"

namespace layerbench {
namespace {

Rotation measure_together(Launcher& launcher, const std::vector<const Subject*>& order, const PairPlan& plan,
                          std::uint64_t seed) {
    std::vector<std::unique_ptr<Server>> running;
    std::list<RealPairedServer> paired;
    std::vector<PairedServer*> servers;
    for (const Subject* subject : order) {
        Server& server = *running.emplace_back(launcher.start(*subject));
        if (plan.paused) server.tree().pause();  // Or it would take the CPU on which the next starts.
        servers.push_back(&paired.emplace_back(server));
    }
    if (!accounts_interrupts_apart()) return load_in_rotation(servers, plan, seed);

    std::vector<const Server*> accounted(running.size());
    std::ranges::transform(running, accounted.begin(), &std::unique_ptr<Server>::get);
    const CpuAccountant accountant{accounted};
    Rotation seen = load_in_rotation(servers, plan, seed);
    seen.interrupts = accountant.close().server_interrupts;
    return seen;
}

/// Interrupts are read in ticks, which are longer than most slices. So all requests share them equally, and
/// their rounding favours no side.
void share_interrupts(std::vector<Rotation>& rotations, ProblemLog& problems) {
    double interrupts_ns = 0;
    double requests = 0;
    for (const Rotation& seen : rotations) {
        interrupts_ns += in_ns(seen.interrupts);
        requests += static_cast<double>(seen.requests);
    }
    if (interrupts_ns == 0) return;
    for (Rotation& seen : rotations) seen.add_to_each_request(interrupts_ns / requests);
    problems.note(ProblemCode::adjusted, {},
                  "This kernel charges network interrupts to no process. They are added to CPU per "
                  "request, equally for all servers, so a change in them shows only in req/s.");
}

}  // namespace

std::vector<Pair> measure_fresh_pairs(Launcher& launcher, const Subject& base,
                                      const std::vector<const Subject*>& heads, const PairPlan& plan,
                                      std::mt19937_64& random) {
    std::vector<const Subject*> order = heads;
    order.push_back(&base);
    std::ranges::shuffle(order, random);
    const std::uint64_t seed = random();
    std::vector<std::vector<const Subject*>> groups;
    for (const Subject* subject : order) {
        if (plan.alone || groups.empty()) groups.emplace_back();
        groups.back().push_back(subject);
    }
    std::vector<Rotation> rotations(groups.size());
    for (std::size_t group = 0; group < groups.size(); ++group)
        launcher.problems().without_stops(
            [&] { rotations[group] = measure_together(launcher, groups[group], plan, seed); });
    share_interrupts(rotations, launcher.problems());

    std::vector<Pair> pairs(heads.size());
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (std::size_t i = 0; i < heads.size(); ++i) {
            std::map<std::size_t, Side> sides;
            for (std::size_t place = 0; place < groups[group].size(); ++place) {
                if (groups[group][place] == &base) sides[place] = Side::base;
                if (groups[group][place] == heads[i]) sides[place] = Side::head;
            }
            rotations[group].add_to(pairs[i], sides);
        }
    }
    return pairs;
}

}  // namespace layerbench
