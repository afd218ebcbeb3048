#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <layerbench/probe/tracker/channel.hpp>
#include <layerbench/probe/tracker/pair_table.hpp>
#include <random>
#include <thread>
#include <unordered_set>

namespace layerbench::probe {
namespace {

Event start_of(std::uint64_t id, Ticks at) {
    return {at, id, 1, EventKind::operation_start};
}
Event end_of(std::uint64_t id, Ticks at) {
    return {at, id, 1, EventKind::operation_end};
}

TEST(Event, IsAValueWithEqualityAndAHash) {
    const std::vector<Event> events{
        start_of(1, 2), start_of(2, 1), end_of(1, 2), {2, 1, 0, EventKind::operation_start}, start_of(1, 2)};
    EXPECT_EQ(std::unordered_set<Event>(events.begin(), events.end()).size(), 4U);
    std::unordered_set<std::size_t> hashes;
    for (const Event& event : events) hashes.insert(std::hash<Event>{}(event));
    EXPECT_EQ(hashes.size(), 4U);
}

TEST(Channel, WhenFullDropsTheNewestAndCountsIt) {
    Channel channel{1, 4};
    for (std::uint64_t i = 0; i < 6; ++i) EXPECT_EQ(channel.push({1, i}), i < 4);
    EXPECT_EQ(channel.accounts(), (Accounts{6, 0, 2, 4}));
    std::vector<Event> events;
    channel.drain(events);
    EXPECT_EQ(events, (std::vector<Event>{{1, 0}, {1, 1}, {1, 2}, {1, 3}}));
    EXPECT_TRUE(channel.push({}));
}

TEST(Channel, KeepsEachThreadsOrderAndLosesNothingUncounted) {
    Channel channel{2, 64};
    std::atomic<std::uint64_t> refused{0};
    std::atomic<int> running{4};
    std::vector<std::jthread> producers;
    producers.reserve(4);
    for (std::uint32_t thread = 0; thread < 4; ++thread) {
        producers.emplace_back([&, thread] {
            for (std::uint64_t i = 1; i <= 20'000; ++i) refused += channel.push({i, i, thread}) ? 0 : 1;
            --running;
        });
    }
    std::vector<Event> events;
    while (running > 0) channel.drain(events);
    channel.drain(events);
    std::array<std::uint64_t, 4> last{};
    for (const Event& event : events) ASSERT_LT(std::exchange(last.at(event.label), event.value), event.at);
    EXPECT_EQ(channel.accounts(), (Accounts{80'000, events.size(), refused, 0}));
}

RC_GTEST_PROP(PairTable, PairsByIdInAnyOrderOrCountsTheLoss,
              (const std::vector<std::uint16_t>& lengths, unsigned seed, bool tiny)) {
    std::vector<Event> events;
    for (std::size_t id = 0; id < lengths.size(); ++id)
        events.insert(events.end(), {start_of(id, id + 1), end_of(id, id + 1 + lengths[id])});
    std::shuffle(events.begin(), events.end(), std::mt19937{seed});
    PairTable table{tiny ? 4U : 65'536U};
    Unpaired lost;
    std::size_t paired = 0;
    for (const Event& event : events) {
        const auto length = table.add(event, lost);
        if (length) RC_ASSERT(*length == lengths[event.value]);
        paired += length ? 1 : 0;
    }
    table.expire(~Ticks{0}, ~Ticks{0}, lost);
    RC_ASSERT(2 * paired + lost.collisions + lost.missing_starts + lost.stale == events.size());
    RC_ASSERT(tiny || paired == lengths.size());
}

TEST(PairTable, NoMishapSpoilsALaterOperation) {
    PairTable table{4};
    Unpaired lost;
    const auto length_after = [&](std::initializer_list<Event> mishap, std::uint64_t id, Ticks at) {
        for (const Event& event : mishap) EXPECT_EQ(table.add(event, lost), std::nullopt);
        table.add(start_of(id, at), lost);
        return table.add(end_of(id, at + 5), lost);
    };
    EXPECT_EQ(length_after({start_of(1, 10)}, 1, 20), 5U);
    EXPECT_EQ(length_after({end_of(1, 30)}, 1, 40), 5U);
    EXPECT_EQ(length_after({start_of(2, 50), start_of(3, 51), start_of(4, 52), start_of(5, 53)}, 6, 60), 5U);
    table.expire(53, 0, lost);
    EXPECT_EQ(lost, (Unpaired{.overlaps = 1, .collisions = 1, .missing_starts = 1, .stale = 2}));
    EXPECT_EQ(table.add(end_of(5, 70), lost), 17U);
}

}  // namespace
}  // namespace layerbench::probe
