#include "harness/measure/checks/life_watch.hpp"

#include <algorithm>
#include <numeric>

namespace layerbench {
namespace {

constexpr int blocks_in_a_life = 32;

/// Part `index` of so many equal ones.
std::vector<double> stage_of(const std::vector<double>& values, std::size_t index, std::size_t parts) {
    const auto at = [&](std::size_t part) {
        return values.begin() + static_cast<std::ptrdiff_t>(values.size() * part / parts);
    };
    return {at(index), at(index + 1)};
}

}  // namespace

LifeWatch::LifeWatch(CheckedServers& servers, Duration age)
    : servers_{servers}, age_{age}, blocks_(servers.size(), std::vector<Block>(1)) {
    for (const CheckedServer& each : servers) at_birth_.push_back(each.footprint());
}

void LifeWatch::add(const std::vector<Spent>& slices) {
    if (is_over_) {
        if (Clock::now() > looked_at_ + age_ / blocks_in_a_life) weigh_servers();
        return;
    }
    for (std::size_t place = 0; place < slices.size(); ++place) {
        Block& block = blocks_[place].back();
        const loadgen::Histogram& latency = slices[place].report.latency;
        block.requests += static_cast<double>(slices[place].report.requests);
        block.cpu_ns += slices[place].cpu_ns.value_or(0);
        block.longest_reply = std::max(block.longest_reply, latency.max());
        block.longest_stall =
            std::max(block.longest_stall, latency.max() - latency.quantile(0.5).value_or(0s));
    }
    const Duration lived = Clock::now() - began_;
    const auto blocks = std::ssize(blocks_.front());
    if (!has_grown_too_far_ && lived < age_ * blocks / blocks_in_a_life && lived < age_) return;
    weigh_servers();
    is_over_ = blocks >= fewest_blocks && (lived >= age_ || has_grown_too_far_);
    for (std::size_t place = 0; place < servers_.size(); ++place)
        is_over_ ? record(place) : void(blocks_[place].emplace_back());
}

void LifeWatch::weigh_servers() {
    looked_at_ = Clock::now();
    for (std::size_t place = 0; place < servers_.size(); ++place) {
        const Footprint now = blocks_[place].back().footprint = servers_[place].footprint();
        has_grown_too_far_ =
            has_grown_too_far_ || now.resident_bytes > at_birth_[place].resident_bytes + most_growth_bytes;
    }
}

void LifeWatch::record(std::size_t place) {
    const std::vector<Block>& blocks = blocks_[place];
    CheckedServer& into = servers_[place];
    const auto each = [&](auto read) {
        std::vector<double> values(blocks.size());
        std::ranges::transform(blocks, values.begin(), read);
        return values;
    };
    // A pool may grow in the first block, as far as the connections call for.
    const auto gained = [&](double Footprint::*level) {
        const double room = 4.0 * into.server->setup().profile.load.connections + 64;
        return blocks.back().footprint.*level -
               std::min(blocks.front().footprint.*level, at_birth_[place].*level + room);
    };
    std::vector<double> requests = each(&Block::requests);
    std::partial_sum(requests.begin(), requests.end(), requests.begin());
    into.age = {static_cast<std::uint64_t>(requests.back()), seconds(Clock::now() - began_)};
    into.series[Metric::peak_resident_bytes] = {
        {std::ranges::max(each([](const Block& block) { return block.footprint.peak_resident_bytes; }))}};
    into.series[Metric::descriptors_gained] = {{gained(&Footprint::descriptors)}};
    into.series[Metric::threads_gained] = {{gained(&Footprint::threads)}};
    into.series[Metric::resident_growth_bytes_per_request] =
        growth_in_second_half(each([](const Block& block) { return block.footprint.resident_bytes; }),
                              requests, least_growth_bytes);

    const std::vector<double> cpu = each([](const Block& block) { return block.cpu_ns / block.requests; });
    into.series[Metric::aged_cpu_ns_per_request] = {stage_of(cpu, 4, 5),
                                                    {stage_of(cpu, 0, 5), stage_of(cpu, 2, 5)}};

    // The host stalls too, so only what every quarter of the life had is the server's, unless it is very
    // long.
    const std::vector<double> replies = each([](const Block& block) { return *in_us(block.longest_reply); });
    std::vector<double> longest;
    for (std::size_t quarter = 0; quarter < 4; ++quarter)
        longest.push_back(std::ranges::max(stage_of(replies, quarter, 4)));
    into.series[Metric::loaded_stall_us] = {{std::ranges::min(longest)}};
    into.series[Metric::longest_stall_us] = {
        {std::ranges::max(each([](const Block& block) { return *in_us(block.longest_stall); }))}};
}

}  // namespace layerbench
