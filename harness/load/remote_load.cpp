#include "harness/load/remote_load.hpp"

#include <algorithm>

#include "harness/system/interrupt.hpp"
#include "loadgen/sequence.hpp"

namespace layerbench {
namespace {

constexpr double most_requests_per_second = 2e6;  // From one generator, when each needs a number of its own.

}  // namespace

RemoteLoad::RemoteLoad(Server& server, RemoteGenerators& generators)
    : server_{server}, generators_{generators} {
    const LoadSpec& load = server.setup().profile.load;
    for (RemoteGenerator& generator : generators) {
        loadgen::Workload share = server.next_workload(generator.connections(load));
        share.connections = generator.connections(load);
        share.threads = generator.threads(load);
        generator.tell({{"workload", to_message(share)}, {"port", server.endpoint().port}},
                       server.problems());
    }
    if (!server.setup().scenario.has_login()) return;
    for (RemoteGenerator& generator : generators) {
        generator.tell(
            {{"log_in", true}, {"sequence", loadgen::reserve_sequence(std::uint64_t{2} * load.connections)}},
            server.problems());
    }
    merged(collect(4 * server.subject().traits.login_time), advice_on_listening());
}

std::string RemoteLoad::advice_on_listening() const {
    return "For the remote generators it must listen on " + server_.setup().profile.load.listen +
           ": pass it {address}.";
}

void RemoteLoad::warm_up(Duration time) {
    if (server_.link().has_handshake()) run({.time = 1min, .volleys = 1}, advice_on_listening());
    run({.time = std::max<Duration>(time, 1ms)}, advice_on_listening());
}

void RemoteLoad::finish() {
    for (RemoteGenerator& generator : generators_) generator.tell({}, server_.problems());
}

void RemoteLoad::start(const loadgen::Burst& burst) {
    const bool numbered = server_.setup().scenario.has(loadgen::Slot::Kind::sequence);
    for (RemoteGenerator& generator : generators_) {
        loadgen::Burst share = burst.share(generators_.size(), generator.index());
        if (numbered) {
            share.requests =
                std::min(share.requests,
                         static_cast<std::uint64_t>(most_requests_per_second * seconds(burst.time)) + 1);
        }
        // What a closed connection left unanswered is sent again, under new numbers.
        generator.tell({{"burst", to_message(share)},
                        {"sequence", loadgen::reserve_sequence(numbered ? 2 * share.requests : 0)}},
                       server_.problems());
    }
}

RemoteLoad::Parts RemoteLoad::collect(Duration expected) {
    const auto deadline = Clock::now() + expected + server_.setup().profile.load.timeout + 10s;
    Parts parts;
    std::vector<RemoteGenerator*> waiting;
    for (RemoteGenerator& generator : generators_) waiting.push_back(&generator);
    while (!waiting.empty()) {
        throw_if_interrupted();
        std::erase_if(waiting, [&](RemoteGenerator* generator) {
            auto part = generator->poll_tally(deadline, server_.problems());
            if (part) parts.emplace_back(generator, std::move(*part));
            return part.has_value();
        });
    }
    return parts;
}

loadgen::Tally RemoteLoad::merged(const Parts& parts, const std::string& advice_if_refused) {
    loadgen::Tally all;
    for (const auto& [generator, part] : parts) all.merge(part.tally);
    server_.secrets().add_captured(all.secrets);
    if (all.fault)
        server_.fail(*all.fault, all.fault->kind == loadgen::Fault::Kind::closed ? advice_if_refused : "");
    note_resent(all, server_);
    return all;
}

LoadReport RemoteLoad::run(const loadgen::Burst& burst, const std::string& advice_if_refused) {
    const LoadSpec& load = server_.setup().profile.load;
    start(burst);
    const Parts parts = collect(burst.time);
    loadgen::Tally all = merged(parts, advice_if_refused);
    look_for_connection_limit(all, load.connections, server_);
    LoadReport report = report_of(std::move(all));
    // The hosts' clocks are never compared: a generator started as long before its report as it ran.
    auto first_start = Clock::time_point::max();
    for (const auto& [generator, part] : parts)
        first_start = std::min(first_start, part.received_at - part.tally.elapsed);
    report.elapsed = parts.back().second.received_at - first_start;
    for (const auto& [generator, part] : parts) {
        const loadgen::Tally& tally = part.tally;
        report.generators.push_back(
            {generator->via(), tally.requests, in_ns(tally.elapsed), in_ns(tally.cpu)});
        report.throttled = std::max(report.throttled, part.throttled);
        if (is_saturated(tally.cpu, tally.elapsed, generator->threads(load), generator->cpus()))
            report.client_bound = true;
        if (generator->is_on_this_host()) report.cpu_outside_harness += tally.cpu;
    }
    return report;
}

}  // namespace layerbench
