#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <layerbench/probe/probe.hpp>
#include <numeric>

namespace layerbench::probe {
namespace {

/// Durations of every magnitude.
std::vector<std::int64_t> some_times() {
    const auto time = rc::gen::apply(
        [](std::uint64_t bits, unsigned shift) {
            return static_cast<std::int64_t>(bits >> (1 + shift % 63));
        },
        rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()), rc::gen::arbitrary<unsigned>());
    return *rc::gen::nonEmpty(rc::gen::container<std::vector<std::int64_t>>(time));
}

Durations tallied(const std::vector<std::int64_t>& times) {
    DurationTally tally;
    for (const std::int64_t ns : times) tally.add(std::chrono::nanoseconds{ns});
    return tally.durations();
}

RC_GTEST_PROP(Durations, PercentilesAreWithinTheirBound, ()) {
    auto times = some_times();
    const Durations durations = tallied(times);
    std::sort(times.begin(), times.end());
    for (const std::size_t percent : {50, 90, 95, 99, 100}) {
        const auto exact = static_cast<double>(times[(percent * times.size() + 99) / 100 - 1]);
        RC_ASSERT(std::abs(*durations.percentile(static_cast<double>(percent)) - exact) <= exact * 0.016);
    }
    RC_ASSERT(durations.min_ns == static_cast<std::uint64_t>(times.front()));
}

RC_GTEST_PROP(Durations, MergingIsTallyingTogetherAndCanBeUndone, ()) {
    const auto first = some_times();
    auto both = some_times();
    const Durations second = tallied(both);
    both.insert(both.end(), first.begin(), first.end());
    Durations merged = tallied(first);
    merged += second;
    RC_ASSERT(merged.buckets == tallied(both).buckets);
    RC_ASSERT(merged.max_ns == tallied(both).max_ns);
    merged -= tallied(first);
    RC_ASSERT(merged.buckets == second.buckets);
    RC_ASSERT(merged.max_ns - second.max_ns <= second.max_ns / 32);
}

TEST(Durations, HaveNoStatisticsUntilThereIsEnough) {
    EXPECT_EQ(Durations{}.mean(), std::nullopt);
    EXPECT_EQ(Durations{}.percentile(50), std::nullopt);
    EXPECT_EQ(tallied({5}).deviation(), std::nullopt);
    EXPECT_EQ(tallied({10, 20, 30}).mean(), 20);
    EXPECT_EQ(tallied({10, 20, 30}).deviation(), 10);
}

TEST(Snapshot, SinceKeepsOnlyWhatCameLaterAndRefusesAReset) {
    Recorder recorder;
    Context{recorder}.fail("early");
    Context{recorder}.note("when", "early");
    const Snapshot earlier = recorder.snapshot();
    Context{recorder}.note("when", "late");
    const Snapshot rest = recorder.snapshot().since(earlier);
    EXPECT_EQ(rest.count(), 1U);
    EXPECT_TRUE(rest.causes.empty());
    EXPECT_EQ(rest.notes.at("when").values.size(), 1U);
    EXPECT_EQ(rest.resources.windows.at(0).before, earlier.resources.windows.at(0).after);
    recorder.reset();
    EXPECT_THROW((void)recorder.snapshot().since(earlier), std::invalid_argument);
}

TEST(Snapshot, MergingCountsOneProcessesResourcesOnce) {
    const auto window = [](const char* process, std::int64_t from, std::int64_t to) {
        return Resources{{{process, {from, from, 0, from * 10, from * 20}, {to, to, 0, to * 10, to * 20}}}};
    };
    Resources all = window("a", 0, 10);
    all += window("a", 5, 20);
    all += window("a", 30, 40);
    all += window("b", 0, 15);
    EXPECT_EQ(all.cpu().total_ns(), 45);
    EXPECT_EQ(all.cpu().utilisation(), 1.5);
    EXPECT_EQ(all.memory()->after_bytes, 550);
    EXPECT_EQ(all.memory()->peak_bytes, 1100);
}

RC_GTEST_PROP(Text, IsCutBetweenCharacters, (const std::string& bytes, std::uint8_t limit)) {
    const std::string valid = valid_utf8(bytes);
    const std::string_view cut = cut_to(valid, limit);
    RC_ASSERT(valid_utf8(cut) == cut);
    RC_ASSERT(cut.size() <= limit);
    RC_ASSERT(cut.size() + 3 >= std::min<std::size_t>(limit, valid.size()));
}

TEST(Text, IllFormedCharactersAreReplaced) {
    EXPECT_EQ(valid_utf8("é€😀"), "é€😀");
    for (const char* bad : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\xE0\x9F\xBF"}) {
        EXPECT_TRUE(valid_utf8(bad).starts_with("\uFFFD"));
    }
}

}  // namespace
}  // namespace layerbench::probe
