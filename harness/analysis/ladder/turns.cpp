#include "harness/analysis/ladder/turns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/latency.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

// Shares of a CPU's time. An idle shared VM shows a few percent.
constexpr double most_other_cpu = 0.12;
constexpr double most_steal = 0.15;
constexpr double most_steal_of_one = 0.3;
constexpr double most_on_sibling = 0.35;  // A busy sibling costs a CPU about a third of its speed.
constexpr double most_throttled = 0.02;

constexpr const char* few_clean = "too few rounds were clean";

using Reading = std::function<std::optional<double>(const Turn&)>;

std::optional<double> cpu_per_request(const Turn& turn) {
    return turn.server_cpu_ns ? std::optional{*turn.server_cpu_ns / static_cast<double>(turn.requests)}
                              : std::nullopt;
}

std::vector<double> collect(const std::vector<Turn>& turns, const Reading& reading) {
    std::vector<double> values;
    for (const Turn& turn : turns) {
        if (const auto value = reading(turn)) values.push_back(*value);
    }
    return values;
}

/// The CPU time of each thread that did a real part of the work, largest first.
std::vector<double> working_threads(const Turn& turn) {
    std::vector<double> threads = turn.thread_cpu_ns;
    std::ranges::sort(threads, std::greater{});
    const double least = threads.empty() ? 0 : threads.front() / 10;
    std::erase_if(threads, [&](double cpu) { return cpu < least; });
    return threads;
}

void describe_threads(ServerResult& server, const Conditions& conditions, std::vector<Problem>& problems) {
    std::vector<double> counts;
    for (const Turn& turn : server.turns) {
        std::vector<double> threads = working_threads(turn);
        if (threads.empty()) continue;
        counts.push_back(static_cast<double>(threads.size()));
        const bool one_did_most = conditions.threads > 1 && threads[0] > 0.3 * turn.wall_ns &&
                                  threads[0] > 0.8 * std::accumulate(threads.begin(), threads.end(), 0.0);
        if (!one_did_most) continue;
        threads.resize(std::max<std::size_t>(threads.size(), std::min(conditions.threads, 8U)));
        for (double& cpu : threads) cpu *= 100 / turn.wall_ns;
        add_problem(
            problems,
            {ProblemCode::imbalance,
             {},
             server.name,
             fmt::format("One of {} reactors did most of the work (CPU per thread: {:.0f}%). The kernel "
                         "spreads connections by hash: use more --connections.",
                         conditions.threads, fmt::join(threads, "%, "))});
    }
    if (counts.empty()) return;
    server.threads = static_cast<unsigned>(std::ranges::max(counts));
    if (*server.threads > conditions.server_cpus.size()) {
        problems.push_back(
            {ProblemCode::oversubscribed,
             {},
             server.name,
             fmt::format("{} threads did the work on {} CPU(s), so req/s is not what they could reach. Give "
                         "them more CPUs with --server-cpus.",
                         *server.threads, conditions.server_cpus.size())});
    }
}

void describe_cpu_use(ServerResult& server, const std::vector<Turn>& turns, const Conditions& conditions) {
    const auto middle = [&](const Reading& reading) {
        return spread_figure(collect(turns, reading), Method::turns, {}).value;
    };
    const auto load_cpus =
        static_cast<double>(conditions.load_via.empty()
                                ? std::min<std::size_t>(conditions.load_cpus.size(), conditions.load_threads)
                                : conditions.load_threads);
    server.cpu_busy_share = middle([&](const Turn& turn) {
        return turn.server_cpu_ns
                   ? std::optional{*turn.server_cpu_ns / turn.wall_ns / cpus_within_reach(turn, conditions)}
                   : std::nullopt;
    });
    server.generator_busy_share =
        middle([&](const Turn& turn) { return turn.generator_cpu_ns / turn.wall_ns / load_cpus; });
    for (const auto& dependency : turns.front().dependency_cpu_ns) {
        server.dependency_cpu_ns_per_request[dependency.first] = *middle([&](const Turn& turn) {
            return turn.dependency_cpu_ns.at(dependency.first) / static_cast<double>(turn.requests);
        });
    }
}

void describe_failures(ServerResult& server, const std::vector<Turn>& clean, std::vector<Problem>& problems) {
    if (!server.turns.front().failures) return;
    FailureCount all;
    for (const Turn& turn : clean.empty() ? server.turns : clean)
        all += {turn.requests, turn.failures.value_or(0)};
    server.failed_share = all.share();
    const auto goodput = [](const Turn& turn) {
        return static_cast<double>(turn.requests - turn.failures.value_or(0)) / turn.wall_ns * 1e9;
    };
    server.metrics[Metric::goodput_per_second] =
        spread_figure(collect(clean, goodput), Method::turns, few_clean);
    if (all.failed == 0) return;
    problems.push_back({ProblemCode::expected_failures,
                        {},
                        server.name,
                        "Expected failures count in req/s and CPU/request, but not in goodput or latency."});
}

/// A p99 that only the busiest turns had enough replies for would be that of the host's best moments.
void describe_routes(ServerResult& server) {
    const std::vector<Turn> clean = clean_turns(server.turns);
    for (std::size_t route = 0; route < server.requests.size(); ++route) {
        for (const Metric metric : {Metric::latency_p50_us, Metric::latency_p99_us}) {
            const std::vector<double> values = collect(clean, [&](const Turn& turn) {
                return route < turn.routes.size() ? reading_of(turn.routes[route].readings, metric)
                                                  : std::nullopt;
            });
            Figures& figures = server.requests[route].metrics;
            figures.erase(metric);
            if (!values.empty() && 5 * values.size() >= 4 * clean.size())
                figures[metric] = spread_figure(values, Method::turns, {});
        }
    }
}

}  // namespace

double rate_of(const Turn& turn) {
    return static_cast<double>(turn.requests) / turn.wall_ns * 1e9;
}

unsigned cpus_within_reach(const Turn& turn, const Conditions& conditions) {
    const auto allowed = static_cast<unsigned>(conditions.server_cpus.size());
    const auto threads = static_cast<unsigned>(working_threads(turn).size());
    if (conditions.server_was_found != true || threads == 0) return allowed;
    // Threads that lived shortly, or worked for under a tick, show only in the total.
    const auto filled =
        static_cast<unsigned>(std::ceil(turn.server_cpu_ns.value_or(0) / turn.wall_ns - 0.05));
    return std::min(allowed, std::max(threads, filled));
}

std::string contamination_of(const Turn& turn) {
    if (turn.was_stopped == true) return "layerbench was stopped, as by Ctrl-Z";
    if (turn.throttled_share > most_throttled) {
        return fmt::format("a cgroup's CPU quota stopped us for {:.0f}% of the time",
                           std::min(turn.throttled_share, 1.0) * 100);
    }
    if (!turn.generators.empty() &&
        turn.wall_ns > 1.05 * std::ranges::max(turn.generators, {}, &GeneratorShare::wall_ns).wall_ns + 20e6 +
                           1e9 * static_cast<double>(turn.generators.size()) / std::max(rate_of(turn), 1.0))
        return "the generators did not start together";
    if (turn.steal_share > most_steal)
        return fmt::format("the hypervisor stole {:.0f}% of our CPUs", turn.steal_share * 100);
    const WorstCpu worst = turn.worst_cpu.value_or(WorstCpu{});
    if (worst.steal_share > most_steal_of_one)
        return fmt::format("the hypervisor stole {:.0f}% of one of our CPUs", worst.steal_share * 100);
    if (worst.other_share > most_other_cpu)
        return fmt::format("other processes took {:.0f}% of one of our CPUs", worst.other_share * 100);
    if (turn.other_cpu_share > most_other_cpu)
        return fmt::format("other processes took {:.0f}% of our CPUs", *turn.other_cpu_share * 100);
    if (worst.sibling_share > most_on_sibling)
        return fmt::format(
            "other processes ran on the other thread of one of our cores for {:.0f}% of the time",
            worst.sibling_share * 100);
    return {};
}

std::vector<Turn> clean_turns(const std::vector<Turn>& turns) {
    std::vector<Turn> clean = turns;
    std::erase_if(clean, [](const Turn& turn) { return !turn.contaminated.empty(); });
    return clean;
}

void summarize_turns(ServerResult& server, const Conditions& conditions, std::vector<Problem>& problems) {
    std::vector<Turn> clean = clean_turns(server.turns);
    server.valid_rounds = static_cast<unsigned>(clean.size());
    server.attempted_rounds = static_cast<unsigned>(server.turns.size());
    const bool withheld = clean.size() * 2 <= conditions.repeats;
    const auto dropped =
        std::ranges::find_if(server.turns, [](const Turn& turn) { return !turn.contaminated.empty(); });
    if (dropped != server.turns.end()) {
        const bool is_still_shared = std::ranges::any_of(clean, [](const Turn& turn) {
            return turn.worst_cpu && turn.worst_cpu->other_share > most_other_cpu / 3;
        });
        problems.push_back(
            {ProblemCode::contaminated,
             {},
             server.name,
             fmt::format("Turns were dropped because {}. {}", dropped->contaminated,
                         withheld ? "Too few were clean, so req/s and latency are withheld, and any other "
                                    "figure is from a busy host: try a quieter one."
                         : is_still_shared ? "The figures are from the others, in which it was less, so p99 "
                                             "may still be the host's."
                                           : "The figures are from the clean ones.")});
    }
    describe_cpu_use(server, withheld ? server.turns : clean, conditions);
    describe_threads(server, conditions, problems);
    if (withheld) clean.clear();

    describe_failures(server, clean, problems);
    summarize_inside(server, withheld ? server.turns : clean, problems);
    const std::string reason = few_clean;
    server.metrics[Metric::requests_per_second] =
        spread_figure(collect(clean, rate_of), Method::turns, reason);
    server.metrics.try_emplace(
        Metric::cpu_ns_per_request,
        spread_figure(collect(clean, cpu_per_request), Method::turns,
                      server.cpu_unavailable.empty() ? reason : server.cpu_unavailable));
    for (const auto& entry : server.turns.front().readings) {
        const auto reading = [&](const Turn& turn) { return reading_of(turn.readings, entry.first); };
        server.metrics[entry.first] = spread_figure(collect(clean, reading), Method::turns, reason);
    }
    summarize_latency(server, clean, reason, problems);
    if (std::ranges::any_of(clean, [](const Turn& turn) { return !turn.routes.empty(); }))
        describe_routes(server);

    if (std::ranges::count(clean, true, &Turn::client_bound) * 2 > std::ssize(clean)) {
        problems.push_back(
            {ProblemCode::client_bound,
             {},
             server.name,
             fmt::format("{} was the limit here, not the server. Compare CPU/request.",
                         conditions.generator == GeneratorKind::wrk ? "wrk" : "The generator")});
    }
}

void add_round_ratios(const ServerResult& base, const ServerResult& head, Comparison& comparison) {
    const std::vector<Turn> base_turns = clean_turns(base.turns);
    const std::map<Metric, Reading> readings{{Metric::cpu_ns_per_request, cpu_per_request},
                                             {Metric::requests_per_second, rate_of}};
    for (const auto& entry : readings) {
        const Reading& reading = entry.second;
        const auto ratio = [&](const Turn& turn) -> std::optional<double> {
            const auto beside = std::ranges::find(base_turns, turn.round, &Turn::round);
            if (beside == base_turns.end() || !reading(turn) || !(reading(*beside) > 0)) return std::nullopt;
            return *reading(turn) / *reading(*beside);
        };
        const Figure spread = spread_figure(collect(clean_turns(head.turns), ratio), Method::turns, {});
        if (spread.value) comparison.metrics[entry.first].rounds = {*spread.value, *spread.min, *spread.max};
    }
}

}  // namespace layerbench
