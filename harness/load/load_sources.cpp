#include "harness/load/load_sources.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "harness/config/link.hpp"
#include "harness/config/sweep.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/load/remote_load.hpp"
#include "harness/load/wrk_load.hpp"
#include "harness/system/installation.hpp"
#include "loadgen/wrk.hpp"

namespace layerbench {
namespace {

/// What rules wrk out before anything is known of the server.
std::string beyond_wrk(const Profile& profile) {
    Secrets secrets;
    const loadgen::Scenario scenario = to_wire(traffic_of(profile), secrets);
    if (std::string obstacle = loadgen::beyond_wrk(scenario); !obstacle.empty()) return obstacle;
    if (std::string obstacle = loadgen::beyond_wrk(link_of(profile)); !obstacle.empty()) return obstacle;
    // A user who asks for wrk gets it for a mix too.
    if (scenario.routes.size() > 1 && !profile.load.generator)
        return "wrk gives no latency for each route of a mix";
    if (!profile.load.via.empty()) return "wrk gives no histogram to merge with those of other machines";
    if (profile.load.requests_per_connection > 0) return "wrk never closes a connection itself";
    if (profile.load.rate) return "wrk cannot hold a fixed rate";
    if (profile.load.duration % 1s != 0s) return "wrk runs only for whole seconds";
    return find_program("wrk") ? "" : "wrk is not installed (sudo apt-get install wrk)";
}

/// wrk drops the requests in flight when its time is up, which biases every figure of slow replies.
bool too_slow_for_wrk(const Traits& traits, Duration turn) {
    return traits.loaded_latency > turn / 100 || traits.slowest_reply > turn / 2;
}

/// A 304 may give the length of a body that it does not have.
bool announces_absent_body(const loadgen::Reply& reply) {
    return reply.framing == loadgen::Framing::no_body &&
           std::ranges::any_of(reply.headers, [](const loadgen::Header& header) {
               return loadgen::equal_ignoring_case(header.name, "transfer-encoding") ||
                      (loadgen::equal_ignoring_case(header.name, "content-length") && header.value != "0");
           });
}

void plan_for_wrk(const Setup& setup, const Subject& subject, Conditions& conditions, ProblemLog& problems) {
    conditions.generator = GeneratorKind::wrk;
    if (too_slow_for_wrk(subject.traits, setup.profile.load.duration)) {
        problems.note(ProblemCode::tail_censored, subject.name,
                      "Under full load, replies take long for turns this short, and wrk drops those still in "
                      "flight: req/s "
                      "reads low and the tail is cut off. Use --generator builtin, or a longer --duration.");
    }
    if (const double share = seconds(subject.traits.opening_cpu) / conditions.duration_s; share > 0.03) {
        problems.note(ProblemCode::adjusted, subject.name,
                      fmt::format("wrk's TLS handshakes take about {:.0f}% of each turn, so req/s reads that "
                                  "much low. Use a longer --duration.",
                                  share * 100));
    }
    while (conditions.connections % conditions.load_threads != 0) --conditions.load_threads;
    if (conditions.load_threads == setup.load_threads) return;
    problems.note(
        ProblemCode::adjusted, {},
        fmt::format("wrk ran {} thread(s), not {}: it opens all {} connections only if they divide evenly.",
                    conditions.load_threads, setup.load_threads, conditions.connections));
}

void plan_for_remote(const LoadSpec& load, const RemoteGenerators& generators, Conditions& conditions,
                     ProblemLog& problems) {
    conditions.load_via = load.via;
    conditions.load_threads = 0;
    for (const RemoteGenerator& generator : generators) {
        conditions.load_threads += generator.threads(load);
        if (!generator.is_on_this_host()) continue;
        problems.note(
            ProblemCode::shared_cpu, {},
            "A generator of --load-via runs on this very host, where it may take the server's CPUs.");
    }
}

}  // namespace

void check_generator(const Profile& profile) {
    const auto asked = profile.load.generator;
    const std::string obstacle = beyond_wrk(profile);
    if (asked == GeneratorKind::wrk && !obstacle.empty())
        throw UsageError{obstacle + ". Use --generator builtin."};
}

std::string obstacle_to_wrk(const Profile& profile, const Subject& subject) {
    if (subject.events > 0) return "wrk waits for the end of a stream";
    if (std::string obstacle = beyond_wrk(profile); !obstacle.empty()) return obstacle;
    if (subject.traits.on_unix_socket) return "wrk cannot use a Unix socket";
    if (std::string obstacle = loadgen::beyond_wrk(subject.link.value_or(loadgen::Link{})); !obstacle.empty())
        return obstacle;
    if (subject.traits.tls && subject.traits.requests_per_connection.value_or(1e9) < 200)
        return "wrk cannot choose whether a new connection resumes its TLS session";
    if (!profile.load.generator && subject.traits.opening_cpu > profile.load.duration / 4)
        return "wrk's TLS handshakes would take much of each turn";
    for (const RouteReplies& route : subject.traits.replies) {
        const loadgen::Reply& reply = route.typical().reply;
        if (reply.interim_bytes > 0) return "wrk counts a 1xx as a reply";
        if (announces_absent_body(reply))
            return fmt::format("wrk waits for a body after this {}", reply.status);
    }
    // A user who asks for wrk gets it for a slow server too, with a warning.
    if (!profile.load.generator && too_slow_for_wrk(subject.traits, profile.load.duration))
        return subject.traits.unloaded_latency > profile.load.duration / 100
                   ? "wrk drops the replies in flight when a turn ends, and this server's are slow"
                   : "wrk drops the replies in flight when a turn ends, and with this many connections those "
                     "queue for long";
    return {};
}

Conditions LoadSources::plan(const Setup& setup, const Subject& subject, ProblemLog& problems,
                             Progress& progress) {
    const LoadSpec& load = setup.profile.load;
    Conditions conditions = conditions_for(setup, subject);
    conditions.offer(load.rate, load.arrivals);
    if (!load.via.empty()) {
        if (subject.traits.on_unix_socket)
            throw UsageError{
                "another machine cannot reach a Unix socket. Leave out --load-via, or give the server "
                "{port}."};
        if (remote_.empty()) {
            progress.stage("starting the generators");
            remote_ = start_remote_generators(setup, problems);
        }
        plan_for_remote(load, remote_, conditions, problems);
    }
    if (load.generator == GeneratorKind::builtin) return conditions;

    if (const std::string obstacle = obstacle_to_wrk(setup.profile, subject); obstacle.empty()) {
        plan_for_wrk(setup, subject, conditions, problems);
    } else {
        problems.note(ProblemCode::adjusted, {},
                      "The built-in generator took the turns, because " + obstacle + ".");
    }
    return conditions;
}

std::unique_ptr<LoadSource> LoadSources::open(Server& server, const Conditions& conditions) {
    if (conditions.generator == GeneratorKind::wrk)
        return std::make_unique<WrkLoad>(server, conditions.load_threads);
    if (conditions.load_via.empty()) return std::make_unique<BuiltinLoad>(server);
    return std::make_unique<RemoteLoad>(server, remote_);
}

}  // namespace layerbench
