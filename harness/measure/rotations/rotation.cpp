#include "harness/measure/rotations/rotation.hpp"

#include <algorithm>
#include <numeric>

#include "harness/analysis/latency.hpp"
#include "harness/measure/rotations/route_meter.hpp"
#include "harness/measure/rotations/same_work.hpp"

namespace layerbench {
namespace {

/// Longer than a busy host keeps a server from its CPU.
constexpr Duration patience_for_sleep = 10ms;

std::optional<double> ns_between(std::optional<Duration> before, std::optional<Duration> after) {
    return before && after > before ? std::optional{in_ns(*after - *before)} : std::nullopt;
}

/// Loads and measures one server.
class Runner {
public:
    Runner(PairedServer& server, const PairPlan& plan, SameWork& work)
        : server_{server}, plan_{plan}, work_{work} {
        rest();
    }

    void warm_up() {
        load_ = &server_.connect(Connections::all);
        // By the clock on every side: the first may be the slower to get going.
        run(work_.fit({.time = std::max<Duration>(from_ms(plan_.warmup_ms), 1ms), .spin = plan_.polls},
                      bursts_++));
        server_.list_processes();
    }

    void begin_volleys() {
        server_.list_threads();
        volleys_ = {};
        if (plan_.varies) volley_seed_ = work_.seed_for(bursts_++);
        if (server_.expects_failures()) volleys_.failures = 0;
        before_volleys_ = server_.settled_cpu();
    }

    /// Returns the time that its volleys have taken so far, in milliseconds.
    double run_of_volleys() {
        auto& cpu_ns = volleys_.runs_cpu_ns.emplace_back();
        const auto dependencies = server_.dependency_cpu_ns({});
        auto before = server_.metered_cpu(patience_for_sleep);
        for (unsigned i = 0; i < plan_.volleys_per_run; ++i) {
            const LoadReport report = run({.volleys = plan_.requests_per_connection,
                                           .whole_visits = true,
                                           .seed = std::exchange(volley_seed_, std::nullopt),
                                           .spin = true});
            // One that stays awake is not waited for again in this run.
            const auto after = server_.metered_cpu(before ? patience_for_sleep : 0s);
            cpu_ns.push_back(ns_between(std::exchange(before, after), after));
            volleys_.requests += report.requests;
            if (volleys_.failures) *volleys_.failures += report.failures;
            volleys_.dropped += report.dropped;
            volleys_.wall_ns += in_ns(report.elapsed);
        }
        if (!dependencies.empty()) {
            double& sum = volleys_.runs_dependency_cpu_ns.emplace_back();
            for (const auto& [name, ns] : server_.dependency_cpu_ns(dependencies)) sum += ns;
        }
        return volleys_.wall_ns / 1e6;
    }

    Volleys end_volleys() {
        volleys_.cpu_ns = ns_between(before_volleys_, server_.settled_cpu());
        return std::move(volleys_);
    }

    Slice slice(double lead_in_ms, double ms, const Runner* other) {
        const auto other_cpu = [&] { return other == nullptr ? 0s : other->server_.cpu(); };
        const Duration other_before = other_cpu();
        const Duration before_lead_in = server_.cpu();
        const LoadReport lead_in =
            lead_in_ms > 0 ? run_same({.time = from_ms(lead_in_ms), .spin = plan_.polls}) : LoadReport{};
        const auto before = server_.settled_cpu();
        const auto dependencies = server_.dependency_cpu_ns({});
        const LoadReport report =
            run_same({.time = from_ms(ms), .spin = plan_.polls, .samples_replies = true});
        const auto after = server_.settled_cpu();
        const Duration other_used = other_cpu() - other_before;
        if (plan_.rate_slice_ms == 0) keep_latency(report);
        server_.check_replies(report.samples, whole_);
        return {.requests = report.requests,
                .wall_ns = in_ns(report.elapsed),
                .cpu_ns = ns_between(before, after),
                .other_side_cpu_ns = in_ns(other_used),
                .client_bound = report.client_bound,
                .dependency_cpu_ns = server_.dependency_cpu_ns(dependencies),
                .failures = server_.expects_failures() ? std::optional{report.failures} : std::nullopt,
                .other_side_wall_ns = in_ns(lead_in.elapsed + report.elapsed),
                .dropped = report.dropped,
                .lead_in_requests = lead_in.requests,
                .lead_in_cpu_ns = ns_between(before_lead_in, before).value_or(0)};
    }

    void slice_at_rate() {
        run({.volleys = 1, .whole_visits = true});  // It has been idle, or even stopped.
        const std::uint64_t seed = work_.seed_for(bursts_++);
        loadgen::Burst burst = offered_burst(server_.load_spec(), from_ms(plan_.rate_slice_ms), seed);
        burst.seed = seed;
        burst.spin = server_.allows_polling();
        const LoadReport report = run(burst);
        whole_.fell_behind = whole_.fell_behind.value_or(true) && report.unsent * 20 > report.requests;
        keep_latency(report);
    }

    void route_alone(unsigned entry) {
        // The meter is the quicker, but knows only the threads of a server that suits volleys.
        const auto read_cpu = [&] {
            return plan_.volleys_ms > 0 ? server_.metered_cpu(patience_for_sleep) : server_.settled_cpu();
        };
        routes_.measure(
            entry, work_.seed_for(bursts_++), [&](const loadgen::Burst& burst) { return run(burst); },
            read_cpu);
    }

    void change_to_one_connection() {
        server_.check_processes();
        load_ = &server_.connect(Connections::one);
        run({.requests = 1, .whole_visits = true});
    }

    void unloaded_slice() {
        unloaded_.merge(
            run_same({.time = from_ms(plan_.unloaded_slice_ms), .spin = server_.allows_polling()}).latency);
    }

    PairSide finish() {
        wake();
        server_.check_alive();
        whole_.p50_us = in_us(loaded_.quantile(0.5));
        if (loaded_.count() >= fewest_samples_for(0.99)) whole_.p99_us = in_us(loaded_.quantile(0.99));
        whole_.unloaded_p50_us = in_us(unloaded_.quantile(0.5));
        whole_.routes = readings_under_load(loaded_routes_);
        routes_.add_to(whole_.routes);
        return whole_;
    }

    [[nodiscard]] std::uint64_t requests() const { return requests_; }

private:
    void keep_latency(const LoadReport& report) {
        loaded_.merge(report.latency);
        merge_routes(loaded_routes_, report.routes);
    }

    void wake() {
        if (plan_.paused) server_.set_paused(false);
    }

    void rest() {
        if (plan_.paused) server_.set_paused(true);
    }

    LoadReport run(const loadgen::Burst& burst) {
        wake();
        LoadReport report = load_->run(burst);
        rest();
        requests_ += report.requests;
        return report;
    }

    LoadReport run_same(const loadgen::Burst& burst) {
        LoadReport report = run(work_.fit(burst, bursts_));
        work_.note(bursts_++, report);
        return report;
    }

    PairedServer& server_;
    const PairPlan& plan_;
    SameWork& work_;
    std::uint64_t bursts_ = 0;
    std::uint64_t requests_ = 0;
    std::optional<std::uint64_t> volley_seed_;
    RouteMeter routes_{plan_};
    std::vector<loadgen::RouteTally> loaded_routes_;
    LoadSource* load_ = nullptr;
    Volleys volleys_;
    std::optional<Duration> before_volleys_;
    PairSide whole_;
    loadgen::Histogram loaded_;
    loadgen::Histogram unloaded_;
};

template <typename Sample>
void add_sides(const Rotation::ByPlace<Sample>& samples, const std::map<std::size_t, Side>& sides,
               std::vector<Sample>& into) {
    for (const auto& [place, sample] : samples) {
        if (sides.contains(place)) into.emplace_back(sample).side = sides.at(place);
    }
}

}  // namespace

void Rotation::add_to_each_request(double each_ns) {
    const auto add = [each_ns](std::optional<double>& cpu_ns, double served) {
        if (cpu_ns) *cpu_ns += each_ns * served;
    };
    for (auto* all : {&slices, &long_slices}) {
        for (auto& [place, slice] : *all) {
            add(slice.cpu_ns, static_cast<double>(slice.requests));
            if (slice.cpu_ns) slice.lead_in_cpu_ns += each_ns * static_cast<double>(slice.lead_in_requests);
        }
    }
    for (auto& [place, spell] : volleys) {
        const auto served = static_cast<double>(spell.requests);
        add(spell.cpu_ns, served);
        for (auto& run : spell.runs_cpu_ns) {
            for (auto& volley : run)
                add(volley, served / static_cast<double>(spell.runs_cpu_ns.size() * run.size()));
        }
    }
    for (PairSide& whole : wholes) {
        for (RouteReading& route : whole.routes) {
            if (route.readings.contains(Metric::cpu_ns_per_request))
                route.readings[Metric::cpu_ns_per_request] += each_ns;
        }
    }
}

void Rotation::add_to(Pair& pair, const std::map<std::size_t, Side>& sides) const {
    pair.warmup_ms = warmup_ms;
    add_sides(volleys, sides, pair.volleys);
    add_sides(slices, sides, pair.slices);
    add_sides(long_slices, sides, pair.long_slices);
    for (const auto& [place, side] : sides) {
        // Named, since GCC 12 can miscompile an assignment straight to the conditional.
        PairSide& own = side == Side::base ? pair.base : pair.head;
        own = wholes.at(place);
    }
}

Rotation load_in_rotation(const std::vector<PairedServer*>& servers, const PairPlan& plan,
                          std::uint64_t seed) {
    Rotation seen{plan.warmup_ms};
    SameWork work{plan, seed};
    std::vector<Runner> runners;
    runners.reserve(servers.size());
    for (PairedServer* server : servers) runners.emplace_back(*server, plan, work);
    std::vector<std::size_t> order(runners.size());
    std::iota(order.begin(), order.end(), 0);

    const auto there_and_back = [&](unsigned rounds, const auto& step) {
        for (unsigned round = 0; round < rounds; ++round) {
            for (const std::size_t place : order) step(place);
            std::ranges::reverse(order);
        }
    };
    const auto take_slices = [&](unsigned rounds, double lead_in_ms, double ms,
                                 Rotation::ByPlace<Slice>& into) {
        there_and_back(rounds, [&](std::size_t place) {
            const Runner* other = runners.size() == 2 ? &runners[1 - place] : nullptr;
            into.emplace_back(place, runners[place].slice(lead_in_ms, ms, other));
        });
    };
    const auto take_volleys = [&] {
        for (Runner& runner : runners) runner.begin_volleys();
        for (double mean_ms = 0; mean_ms < plan.volleys_ms;) {
            mean_ms = 0;
            for (Runner& runner : runners)
                mean_ms += runner.run_of_volleys() / static_cast<double>(runners.size());
        }
        for (std::size_t place = 0; place < runners.size(); ++place)
            seen.volleys.emplace_back(place, runners[place].end_volleys());
    };

    for (Runner& runner : runners) runner.warm_up();
    for (unsigned cycle = 0; cycle < plan.cycles; ++cycle) {
        if (plan.volleys_ms > 0) take_volleys();
        take_slices(plan.slices, plan.lead_in_ms, plan.slice_ms, seen.slices);
    }
    if (plan.long_slice_ms > 0) take_slices(1, plan.long_slice_ms / 2, plan.long_slice_ms, seen.long_slices);
    if (plan.rate_slice_ms > 0) there_and_back(2, [&](std::size_t place) { runners[place].slice_at_rate(); });
    for (unsigned entry = 0; entry < plan.route_batches.size(); ++entry) {
        if (plan.route_batches[entry] > 0)
            there_and_back(plan.route_rounds, [&](std::size_t place) { runners[place].route_alone(entry); });
    }
    for (const std::size_t place : order) runners[place].change_to_one_connection();
    there_and_back(plan.unloaded_slices, [&](std::size_t place) { runners[place].unloaded_slice(); });
    for (Runner& runner : runners) {
        seen.wholes.push_back(runner.finish());
        seen.requests += runner.requests();
    }
    return seen;
}

}  // namespace layerbench
