#include "harness/measure/rotations/witnesses.hpp"

#include <functional>

#include "harness/load/builtin_load.hpp"

namespace layerbench {
namespace {

// A rehearsal is made of scenes, each with another user on a new connection.
constexpr unsigned most_scenes = 128;
constexpr std::uint64_t visits_in_scene = 24;
constexpr Duration time_for_rehearsal = 300ms;  // For each process.

constexpr Duration time_for_questions = 1s;

using Hear = std::function<void(const loadgen::Sample&)>;

/// Returns how many scenes there was time for.
unsigned rehearse(Server& server, unsigned scenes, Duration time, const Hear& hear) {
    const auto end = Clock::now() + time;
    unsigned scene = 0;
    for (; scene < scenes && Clock::now() < end; ++scene) {
        BuiltinLoad load{server, Connections::one};
        const loadgen::Tally tally = load.tally({.time = time,
                                                 .requests = visits_in_scene,
                                                 .whole_visits = true,
                                                 .seed = scene,
                                                 .spin = server.setup().allows_polling(),
                                                 .samples = loadgen::Samples::all});
        std::ranges::for_each(tally.samples, hear);
    }
    return scene;
}

/// As a rule the first witness clears head.
std::optional<std::string> ask_witnesses(Launcher& launcher, const Subject& base,
                                         const ReplyEvidence& evidence,
                                         const std::function<void(Server&)>& ask) {
    if (evidence.questions().empty())
        return evidence.difference(
            [&](std::string_view text) { return launcher.problems().secrets().quote(text); });
    const Subject witness = witness_for(base);
    ask(*launcher.start(witness));
    if (!evidence.difference(unredacted)) return std::nullopt;
    const auto server = launcher.start(witness);
    ask(*server);
    server->secrets().add_captured(base.traits.captured);
    return evidence.difference([&](std::string_view text) { return server->secrets().quote(text); });
}

}  // namespace

Subject witness_for(const Subject& base) {
    Subject witness = base;
    witness.dependency_owner = DependencyOwner::witness;
    return witness;
}

std::optional<std::string> witnessed_difference(Launcher& launcher, const Subject& base,
                                                ReplyEvidence& evidence) {
    return ask_witnesses(launcher, base, evidence, [&](Server& server) {
        const std::vector<loadgen::Route>& routes = server.setup().scenario.routes;
        BuiltinLoad load{server, Connections::one};
        const auto end = Clock::now() + time_for_questions + 40 * base.traits.unloaded_latency;
        for (auto [entry, draw] : evidence.questions()) {
            if (Clock::now() > end) break;
            while (routes.at(entry).role == loadgen::Route::Role::follow_up) --entry;
            const loadgen::Tally tally = load.tally({.requests = 1,
                                                     .whole_visits = true,
                                                     .entry = entry,
                                                     .draw = draw,
                                                     .samples = loadgen::Samples::all});
            for (const loadgen::Sample& sample : tally.samples) evidence.add_witness(sample);
        }
    });
}

std::optional<std::string> difference_in_rehearsal(Launcher& launcher, const Subject& base,
                                                   const Subject& head) {
    const Duration slower = std::max(base.traits.unloaded_latency, head.traits.unloaded_latency);
    if (launcher.setup().scenario.is_one_request() || slower * visits_in_scene > time_for_rehearsal)
        return std::nullopt;
    ReplyEvidence evidence{launcher.setup().traffic, base.traits.replies};
    unsigned scenes = rehearse(*launcher.start(base), most_scenes, time_for_rehearsal,
                               [&](const auto& sample) { evidence.add(Side::base, sample); });
    scenes = rehearse(*launcher.start(head), scenes, 2 * time_for_rehearsal,
                      [&](const auto& sample) { evidence.add(Side::head, sample); });
    return ask_witnesses(launcher, base, evidence, [&](Server& server) {
        rehearse(server, scenes, 10 * time_for_rehearsal,
                 [&](const auto& sample) { evidence.add_witness(sample); });
    });
}

}  // namespace layerbench
