#include "harness/measure/pair.hpp"

#include <algorithm>
#include <list>

#include "harness/measure/cpu_account.hpp"
#include "harness/measure/rotation.hpp"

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

    // Interrupts are read in ticks, which are longer than most slices. So all requests share them equally.
    launcher.problems().note(
        ProblemCode::adjusted, {},
        "This kernel charges network interrupts to no process. They are added to CPU per "
        "request, equally for all servers, so a change in them shows only in req/s.");
    std::vector<const Server*> accounted(running.size());
    std::ranges::transform(running, accounted.begin(), &std::unique_ptr<Server>::get);
    const CpuAccountant accountant{accounted};
    Rotation seen = load_in_rotation(servers, plan, seed);
    seen.share_out(accountant.close().server_interrupts);
    return seen;
}

}  // namespace

std::vector<Pair> measure_fresh_pairs(Launcher& launcher, const Subject& base,
                                      const std::vector<const Subject*>& heads, const PairPlan& plan,
                                      std::mt19937_64& random) {
    std::vector<const Subject*> order = heads;
    order.push_back(&base);
    std::ranges::shuffle(order, random);
    std::vector<Pair> pairs(heads.size());
    const std::uint64_t seed = random();
    const auto measure = [&](const std::vector<const Subject*>& together) {
        Rotation seen;
        launcher.problems().without_stops([&] { seen = measure_together(launcher, together, plan, seed); });
        for (std::size_t i = 0; i < heads.size(); ++i) {
            std::map<std::size_t, Side> sides;
            for (std::size_t place = 0; place < together.size(); ++place) {
                if (together[place] == &base) sides[place] = Side::base;
                if (together[place] == heads[i]) sides[place] = Side::head;
            }
            seen.add_to(pairs[i], sides);
        }
    };
    if (plan.alone) {
        for (const Subject* subject : order) measure({subject});
    } else {
        measure(order);
    }
    return pairs;
}

}  // namespace layerbench
