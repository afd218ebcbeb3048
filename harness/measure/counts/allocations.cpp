#include <algorithm>
#include <set>

#include "harness/analysis/counts/counted_run.hpp"
#include "harness/analysis/counts/sites.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/measure/counts/route_counts.hpp"
#include "harness/measure/counts/shim.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/profile/symbols.hpp"

namespace layerbench {
namespace {

constexpr unsigned requests_per_window = 300;

/// The sites of the stacks in these slots of the ledger. The processes must still be running.
std::map<std::uint32_t, Site> sites_of(const shim::Ledger& ledger, const std::set<std::uint32_t>& slots,
                                       const Server& server) {
    const auto frames_of = [](const shim::CallStack& stack) {
        return std::span{stack.frames}.first(std::min<std::size_t>(stack.depth, stack.frames.size()));
    };
    std::map<pid_t, pid_t> known_as;
    Symbols symbols{code_root(server.subject())};
    for (const std::uint32_t slot : slots) {
        const shim::CallStack& stack = ledger.stacks.at(slot);
        if (!known_as.contains(stack.process))
            known_as[stack.process] = server.tree().known_as(stack.process);
        symbols.want(known_as.at(stack.process), frames_of(stack));
    }
    symbols.resolve();
    const std::string root = source_root(server.subject());
    std::map<std::uint32_t, Site> sites;
    for (const std::uint32_t slot : slots)
        sites[slot] = site_of(
            symbols.stack(known_as.at(ledger.stacks[slot].process), frames_of(ledger.stacks[slot])), root);
    return sites;
}

/// A source is a call stack. Taking one costs microseconds, so it is done only where needed.
class AllocationCounter final : public EventCounter {
public:
    AllocationCounter(shim::Ledger& ledger, const Server& server, bool with_sites)
        : ledger_{ledger}, server_{server}, with_sites_{with_sites} {}

    SourceTotals read() override {
        while (slots_.size() <= ledger_.slots_in_order.size() &&
               ledger_.slots_in_order[slots_.size() - 1] != shim::no_stack)
            slots_.push_back(ledger_.slots_in_order[slots_.size() - 1]);
        SourceTotals totals;
        totals.reserve(slots_.size());
        for (const std::uint32_t slot : slots_)
            totals.push_back({ledger_.stacks.at(slot).allocations, ledger_.stacks[slot].bytes});
        return totals;
    }

    Totals totals() override {
        const shim::Counters& counters = ledger_.counters;
        return {{key_of(Metric::allocations_per_request), static_cast<double>(counters.allocations)},
                {key_of(Metric::allocated_bytes_per_request), static_cast<double>(counters.bytes)},
                {key_of(Metric::unfreed_bytes_per_request), static_cast<double>(counters.live_bytes)}};
    }

    void tell_sources_apart(bool wanted) override { ledger_.taking_stacks = wanted || with_sites_; }

    void name(std::map<std::size_t, Source>& sources) override {
        for (const auto& [number, source] : sources) {
            if (source.unprompted) timers_.insert(slots_.at(number));
        }
        if (!with_sites_) return;
        std::set<std::uint32_t> slots;
        for (const auto& [number, source] : sources) {
            if (!sites_.contains(slots_.at(number))) slots.insert(slots_[number]);
        }
        sites_.merge(sites_of(ledger_, slots, server_));
        for (auto& [number, source] : sources) source.site = sites_.at(slots_[number]);
    }

    /// Stacks are taken from now on only if `prompted_total` needs them.
    void prepare_for_load() { ledger_.taking_stacks = !timers_.empty(); }

    /// Of all the stacks but those that a count saw without a request.
    [[nodiscard]] double prompted_total() const {
        auto total = static_cast<double>(ledger_.counters.allocations);
        for (const std::uint32_t slot : timers_)
            total -= static_cast<double>(ledger_.stacks.at(slot).allocations);
        return total;
    }

private:
    shim::Ledger& ledger_;
    const Server& server_;
    bool with_sites_;
    std::map<std::uint32_t, Site> sites_;
    std::set<std::uint32_t> timers_;
    std::vector<std::uint32_t> slots_{shim::no_stack};  ///< By the number of their source.
};

std::vector<Window> windows_under_load(Server& server, AllocationCounter& counter) {
    counter.prepare_for_load();
    BuiltinLoad load{server};
    const auto settled_totals = [&] {
        server.tree().settle(50ms);
        return Totals{{key_of(Metric::allocations_per_request), counter.prompted_total()}};
    };
    load.tally({.volleys = 1});
    load.tally({.time = 40ms});
    std::vector<Window> windows;
    for (int i = 0; i < 3; ++i) {
        const Totals before = settled_totals();
        const auto began = Clock::now();
        const loadgen::Tally tally = load.tally({.time = 50ms});
        const Totals rise = rise_between(before, settled_totals());
        windows.push_back({seconds(Clock::now() - began), rise, static_cast<double>(tally.requests)});
        for (std::size_t route = 0; route < server.setup().profile.requests.size(); ++route)
            windows.back().routes.push_back(static_cast<double>(tally.routes.at(route).requests));
    }
    return windows;
}

std::vector<const shim::Trace*> traces_in(const shim::Ledger& ledger) {
    if (ledger.traces_made > ledger.traces.size() || ledger.releases_made > ledger.releases.size())
        throw Uncountable{"a request makes more allocations than can be traced"};
    std::vector<const shim::Trace*> traces;
    for (std::size_t i = 0; i < ledger.traces_made; ++i) traces.push_back(&ledger.traces[i]);
    return traces;
}

std::vector<const shim::Trace*> never_freed(const shim::Ledger& ledger) {
    std::vector<const shim::Trace*> traces = traces_in(ledger);
    // An address is used again and again, so a trace was freed if its address ever was after it.
    std::map<std::pair<std::int32_t, std::uintptr_t>, std::uint32_t> last_release;
    for (const shim::Release& release : std::span{ledger.releases.data(), ledger.releases_made}) {
        std::uint32_t& last = last_release[{release.process, release.block}];
        last = std::max(last, release.traces_before);
    }
    std::erase_if(traces, [&](const shim::Trace* trace) {
        return last_release[{trace->process, trace->block}] > trace - ledger.traces.data();
    });
    return traces;
}

}  // namespace

CountSamples count_allocations(Launcher& launcher, const Subject& subject, CountPlan plan) {
    const Shim shim;
    const auto running = launcher.start(subject, shim.instrument(subject));
    Server& server = *running;
    shim.require_sight_of(server);
    AllocationCounter counter{shim.ledger(), server, plan.with_sites};
    const auto count = [&](double suspected) {
        counter.tell_sources_apart(false);
        std::optional<Pacer> pacer{server};
        CountSamples samples =
            count_routes(server, *pacer, counter, plan.patience, requests_per_window, suspected);
        pacer.reset();  // A small pool has no room for its connection beside the load's.
        samples.loaded = windows_under_load(server, counter);
        return samples;
    };
    CountSamples samples = count(0);
    if (const double more = samples.routes.empty() ? unexplained_under_load(samples) : 0; more > 0)
        samples = count(more);
    const auto has_sources = [](const CountSamples& each) { return !each.sources.empty(); };
    require_usual_allocator(subject.traits.build,
                            has_sources(samples) || std::ranges::any_of(samples.routes, has_sources));
    samples.caveat = caveat_for(subject.traits.build);
    return samples;
}

CheckSeries count_allocations_for_connections(Launcher& launcher, const Subject& subject) {
    if (!keeps_connections(subject))
        throw Uncountable{"it closes every connection, so its allocations per request hold these"};
    const Shim shim;
    const auto running = launcher.start(subject, shim.instrument(subject));
    shim.require_sight_of(*running);
    const std::uint64_t at_start = shim.ledger().counters.allocations;
    const unsigned entry = launcher.setup().scenario.main_entry();
    const auto per_request = [&](Connections connections) {
        Pacer pacer{*running, connections};
        pacer.focus_on(entry);
        const unsigned requests = pacer.affordable(50) / 2;
        pacer.send(requests);
        std::vector<double> windows;
        for (int i = 0; i < 3; ++i) {
            std::vector<double> counts;
            for (unsigned sent = 0; sent < requests; ++sent) {
                const std::uint64_t before = shim.ledger().counters.allocations;
                pacer.send(1);
                counts.push_back(static_cast<double>(shim.ledger().counters.allocations - before));
            }
            windows.push_back(median(counts));  // A timer falls into few of them.
        }
        return windows;
    };
    const double on_kept = median(per_request(Connections::one_kept));
    CheckSeries series{per_request(Connections::one_new_each_time)};
    for (double& each : series.values) each = (each - on_kept) / launcher.setup().scenario.steps_from(entry);
    require_usual_allocator(subject.traits.build, shim.ledger().counters.allocations > at_start);
    return series;
}

// What is freed during as many requests again was only held for a while.
std::vector<Site> trace_leak_sites(Launcher& launcher, const Subject& subject, Connections connections) {
    const Shim shim;
    shim::Ledger& ledger = shim.ledger();
    const auto running = launcher.start(subject, shim.instrument(subject));
    shim.require_sight_of(*running);
    Pacer pacer{*running, connections};
    const unsigned warm_up = pacer.affordable(50);
    pacer.send(warm_up / 2);
    const std::uint64_t before = ledger.counters.allocations;
    pacer.send(warm_up);
    const std::uint64_t each = (ledger.counters.allocations - before) / warm_up + 1;
    const auto requests = static_cast<unsigned>(
        std::clamp<std::uint64_t>(ledger.traces.size() / 2 / each, 1, pacer.affordable(requests_per_window)));
    ledger.tracing_releases = true;
    ledger.tracing = ledger.taking_stacks = true;
    pacer.send(requests);
    ledger.taking_stacks = ledger.tracing = false;
    pacer.send(requests);
    ledger.tracing_releases = false;
    const std::vector<const shim::Trace*> leaked = never_freed(ledger);
    std::set<std::uint32_t> slots;
    for (const shim::Trace* trace : leaked) slots.insert(trace->stack);
    const auto by_slot = sites_of(ledger, slots, *running);
    SiteTally tally;
    for (const shim::Trace* trace : leaked)
        tally.add(by_slot.at(trace->stack), static_cast<double>(trace->bytes));
    std::vector<Site> sites = tally.per_request(requests);
    sort_largest_first(sites, &Site::bytes_per_request);
    return sites;
}

}  // namespace layerbench
