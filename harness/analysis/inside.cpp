#include "harness/analysis/inside.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

constexpr double uneven = 1.5;

double part_of(std::uint64_t part, std::uint64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
}

/// Every turn has processes of its own, so their memory and CPU must not be summed.
void summarize_resources(ServerResult& server, const std::vector<Turn>& turns) {
    std::vector<double> peak;
    std::vector<double> growth;
    for (const Turn& turn : turns) {
        const probe::Snapshot* own = turn.inside ? turn.inside->own() : nullptr;
        const auto memory = own != nullptr ? own->resources.memory() : std::nullopt;
        if (!memory) continue;
        peak.push_back(static_cast<double>(memory->peak_bytes));
        growth.push_back(static_cast<double>(memory->delta_bytes()));
    }
    server.peak_memory_bytes = spread_figure(peak, Method::turns, {}).value;
    server.memory_growth_bytes = spread_figure(growth, Method::turns, {}).value;
    for (ProbeReading& reading : server.inside->probes) reading.snapshot.resources = {};
}

/// Connections are dealt out afresh in every turn, so a sum would hide how uneven each one was.
void keep_most_uneven_turn(ServerResult& server, const std::vector<Turn>& turns) {
    Tracking& all = *server.inside->tracking;
    all.reactors.clear();
    for (const Turn& turn : turns) {
        if (!turn.inside || !turn.inside->tracking) continue;
        if (all.reactors.empty() || imbalance_of(*turn.inside->tracking) > imbalance_of(all))
            all.reactors = turn.inside->tracking->reactors;
    }
}

void note_inside(const ServerResult& server, std::vector<Problem>& problems) {
    const Inside& inside = *server.inside;
    if (!inside.unavailable.empty()) {
        problems.push_back({ProblemCode::probe_unreadable,
                            {},
                            server.name,
                            "Its probe could not be read in every turn: " + inside.unavailable + "."});
    }
    if (const probe::Snapshot* own = inside.own();
        own != nullptr && unsuccessful_share(*own) > server.failed_share.value_or(0) + 0.01) {
        problems.push_back({ProblemCode::hidden_trouble,
                            {},
                            server.name,
                            "Its probe reports fallbacks or failures that the replies do not show, so these "
                            "figures are not those of normal service."});
    }
    if (const auto ratio = inside.tracking ? imbalance_of(*inside.tracking) : std::nullopt; ratio > uneven) {
        add_problem(problems, {ProblemCode::imbalance,
                               {},
                               server.name,
                               fmt::format("In one turn a reactor served {:.1f} times its share. The kernel "
                                           "spreads connections by hash: use more --connections.",
                                           *ratio)});
    }
}

}  // namespace

void add_waits(Waits& into, const Waits& more) {
    into.count += more.count;
    into.total_ns += more.total_ns;
    into.longest_ns = std::max(into.longest_ns, more.longest_ns);
}

void add_reading(Inside& into, const ProbeReading& reading) {
    for (ProbeReading& known : into.probes) {
        if (known.dependency == reading.dependency && known.snapshot.name == reading.snapshot.name)
            return known.snapshot.merge(reading.snapshot);
    }
    into.probes.push_back(reading);
}

void add_tracking(Inside& into, const Tracking& tracking) {
    Tracking& sum = into.tracking ? *into.tracking : into.tracking.emplace();
    if (tracking.stalls) add_waits(sum.stalls ? *sum.stalls : sum.stalls.emplace(), *tracking.stalls);
    for (const auto& [name, waits] : tracking.lock_waits) add_waits(sum.lock_waits[name], waits);
    sum.reactors.insert(sum.reactors.end(), tracking.reactors.begin(), tracking.reactors.end());
    if (tracking.dropped_events)
        sum.dropped_events = sum.dropped_events.value_or(0) + *tracking.dropped_events;
}

double unsuccessful_share(const probe::Snapshot& snapshot) {
    return part_of(snapshot.fallbacks() + snapshot.failures(), snapshot.count());
}

std::optional<double> upstream_share(const probe::Snapshot& snapshot) {
    const std::uint64_t failed = snapshot.fallbacks() + snapshot.failures();
    return failed == 0 ? std::nullopt : std::optional{part_of(snapshot.from_upstream.total(), failed)};
}

std::optional<double> imbalance_of(const Tracking& tracking) {
    std::uint64_t total = 0;
    std::uint64_t most = 0;
    for (const ReactorLoad& reactor : tracking.reactors) {
        total += reactor.requests;
        most = std::max(most, reactor.requests);
    }
    if (tracking.reactors.size() < 2 || total == 0) return std::nullopt;
    return part_of(most * tracking.reactors.size(), total);
}

void summarize_inside(ServerResult& server, const std::vector<Turn>& turns, std::vector<Problem>& problems) {
    for (const Turn& turn : turns) {
        if (!turn.inside) continue;
        Inside& all = server.inside ? *server.inside : server.inside.emplace();
        if (!turn.inside->unavailable.empty()) all.unavailable = turn.inside->unavailable;
        for (const ProbeReading& reading : turn.inside->probes) add_reading(all, reading);
        if (turn.inside->tracking) add_tracking(all, *turn.inside->tracking);
    }
    if (!server.inside) return;
    std::ranges::stable_sort(server.inside->probes, {}, &ProbeReading::dependency);
    summarize_resources(server, turns);
    if (server.inside->tracking) keep_most_uneven_turn(server, turns);
    note_inside(server, problems);
}

FailureCount failures_in(std::uint64_t replies, std::uint64_t failed_replies, const Inside& inside) {
    const FailureCount outside{replies, failed_replies};
    const probe::Snapshot* own = inside.own();
    return own != nullptr && unsuccessful_share(*own) > outside.share()
               ? FailureCount{own->count(), own->fallbacks() + own->failures()}
               : outside;
}

bool fails_more_often(const FailureCount& base, const FailureCount& head) {
    if (base.requests == 0 || head.requests == 0) return false;
    const double pooled = part_of(base.failed + head.failed, base.requests + head.requests);
    const double deviation =
        std::sqrt(pooled * (1 - pooled) * (part_of(1, base.requests) + part_of(1, head.requests)));
    return head.share() - base.share() > 0.02 + 5 * deviation;
}

}  // namespace layerbench
