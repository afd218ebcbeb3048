// What a server holds when it is warm, and what becomes of it with age.

#include <algorithm>
#include <deque>

#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"

namespace layerbench {
namespace {

constexpr std::size_t blocks_in_a_life = 32;

/// One server's life, block by block.
struct Life {
    explicit Life(Server& server) : load{server} {}

    BuiltinLoad load;
    Footprint at_birth;
    std::vector<Footprint> footprints;
    std::vector<double> requests;  ///< So far.
    std::vector<double> cpu_ns_per_request;
    std::vector<double> longest_reply_us;

    // Of the block in progress.
    double block_requests = 0;
    double block_cpu_ns = 0;
    Duration longest_reply{0};

    void end_block(const Footprint& footprint) {
        footprints.push_back(footprint);
        requests.push_back((requests.empty() ? 0 : requests.back()) + block_requests);
        cpu_ns_per_request.push_back(std::exchange(block_cpu_ns, 0) / std::exchange(block_requests, 0));
        longest_reply_us.push_back(*in_us(std::exchange(longest_reply, 0s)));
    }

    [[nodiscard]] std::vector<double> levels(double Footprint::*level) const {
        std::vector<double> all;
        all.reserve(footprints.size());
        for (const Footprint& footprint : footprints) all.push_back(footprint.*level);
        return all;
    }
};

/// Part `index` of so many equal ones.
std::vector<double> stage_of(const std::vector<double>& values, std::size_t index, std::size_t parts) {
    const auto at = [&](std::size_t part) {
        return values.begin() + static_cast<std::ptrdiff_t>(values.size() * part / parts);
    };
    return {at(index), at(index + 1)};
}

/// A pool may grow in the first block, as far as the connections call for.
double gained_in(const Life& life, double Footprint::*level, unsigned connections) {
    return life.footprints.back().*level -
           std::min(life.footprints.front().*level, life.at_birth.*level + 4.0 * connections + 64);
}

void record_life(const Life& life, CheckedServer& into) {
    const unsigned connections = into.server->setup().profile.load.connections;
    const std::vector<double> peaks = life.levels(&Footprint::peak_resident_bytes);
    into.series[Metric::peak_resident_bytes] = {{std::ranges::max(peaks)}};
    into.series[Metric::descriptors_gained] = {{gained_in(life, &Footprint::descriptors, connections)}};
    into.series[Metric::threads_gained] = {{gained_in(life, &Footprint::threads, connections)}};
    into.series[Metric::resident_growth_bytes_per_request] =
        growth_in_second_half(life.levels(&Footprint::resident_bytes), life.requests, least_growth_bytes);
    const std::vector<double>& cpu = life.cpu_ns_per_request;
    into.series[Metric::aged_cpu_ns_per_request] = {stage_of(cpu, 4, 5),
                                                    {stage_of(cpu, 0, 5), stage_of(cpu, 2, 5)}};

    // The host stalls too, so only what every quarter of the life had is the server's.
    std::vector<double> longest;
    for (std::size_t quarter = 0; quarter < 4; ++quarter)
        longest.push_back(std::ranges::max(stage_of(life.longest_reply_us, quarter, 4)));
    into.series[Metric::loaded_stall_us] = {{std::ranges::min(longest)}};
}

}  // namespace

CheckSeries growth_in_second_half(const std::vector<double>& levels, const std::vector<double>& work,
                                  double least_total) {
    const auto eighth = [&](std::size_t number) { return (levels.size() - 1) * number / 8; };
    CheckSeries growth{.resolution = least_total / (work.back() - work[eighth(4)])};
    for (std::size_t part = 4; part < 8; ++part) {
        const std::size_t from = eighth(part);
        const std::size_t to = eighth(part + 1);
        if (to > from) growth.values.push_back((levels[to] - levels[from]) / (work[to] - work[from]));
    }
    return growth;
}

void weigh(CheckedServers& servers, const StepPlan& plan) {
    std::deque<BuiltinLoad> loads;
    for (CheckedServer& each : servers)
        loads.emplace_back(*each.server).tally(plan.volleys_for(plan.brief ? 20ms : 100ms));
    for (CheckedServer& each : servers)
        each.series[Metric::resident_bytes] = {{each.footprint().resident_bytes}};
}

// Volleys give every server the same number of requests, whatever its speed.
void age(CheckedServers& servers, const StepPlan& plan) {
    std::deque<Life> lives;
    for (CheckedServer& each : servers) {
        Life& life = lives.emplace_back(*each.server);
        life.load.tally(plan.volleys_for(0s));
        life.at_birth = each.footprint();
    }
    const loadgen::Burst burst = plan.volleys_for(4ms);
    const auto began = Clock::now();
    std::size_t round = 0;
    bool has_grown_too_far = false;
    for (std::size_t block = 1; block <= blocks_in_a_life && !(has_grown_too_far && block > 5); ++block) {
        do {
            in_turn(servers, round++, [&](std::size_t place) {
                Life& life = lives[place];
                const double before = servers[place].cpu_ns();
                const loadgen::Tally tally = life.load.tally(burst);
                life.block_cpu_ns += servers[place].cpu_ns() - before;
                life.block_requests += static_cast<double>(tally.requests);
                life.longest_reply = std::max(life.longest_reply, tally.latency.max());
            });
        } while (!has_grown_too_far && Clock::now() < began + plan.age * block / blocks_in_a_life);
        in_turn(servers, 0, [&](std::size_t place) {
            Life& life = lives[place];
            life.end_block(servers[place].footprint());
            if (life.footprints.back().resident_bytes > life.at_birth.resident_bytes + most_growth_bytes)
                has_grown_too_far = true;
        });
    }
    in_turn(servers, 0, [&](std::size_t place) {
        record_life(lives[place], servers[place]);
        servers[place].age = {static_cast<std::uint64_t>(lives[place].requests.back()),
                              seconds(Clock::now() - began)};
    });
}

}  // namespace layerbench
