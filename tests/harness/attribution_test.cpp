// Whose work is it? On timelines that are made up, so that every pace and phase can be tried.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/analysis/counts/attribution.hpp"
#include "harness/analysis/counts/counted_run.hpp"
#include "harness/analysis/counts/timeline.hpp"
#include "harness/measure/counts/strace_lines.hpp"

namespace layerbench {
namespace {

/// What one source does. Times are in microseconds.
struct Habits {
    unsigned each_request = 0;
    unsigned every = 0;
    unsigned burst = 0;
    unsigned tick = 0;
    unsigned each_tick = 0;
    unsigned deferred = 0;   ///< For each request, at the next tick.
    unsigned flush = 0;      ///< At a tick, if there was a request since the last.
    unsigned when_idle = 0;  ///< In each reading of a rest.
    unsigned request_time = 200;
    unsigned phase = 0;
    unsigned cut_tick = 0;   ///< The number of a tick that a reading falls into the middle of.
    unsigned late_tick = 0;  ///< The number of one that is read only with the next.
};

Attribution attributed(const Habits& habits) {
    Timeline timeline{{{}}};
    std::uint64_t count = 0;
    unsigned now = habits.phase;
    unsigned served = habits.phase;
    unsigned waiting = 0;
    unsigned ticked = 0;
    const auto pass = [&](SpellName spell, bool with_request, unsigned time) {
        if (with_request) {
            count +=
                habits.each_request + (habits.every > 0 && ++served % habits.every == 0 ? habits.burst : 0);
            ++waiting;
        }
        unsigned unseen = 0;
        if (const unsigned ticks = habits.tick > 0 ? (now + time) / habits.tick - now / habits.tick : 0;
            ticks > 0) {
            count += ticks * habits.each_tick + waiting * habits.deferred + (waiting > 0 ? habits.flush : 0);
            waiting = 0;
            ticked += ticks;
            if (ticked == habits.cut_tick) unseen = habits.each_tick / 3;
        }
        if (habits.late_tick > 0 && ticked == habits.late_tick) unseen = habits.each_tick;
        now += time;
        timeline.add(spell, with_request, time / 1e6, {{count - unseen, 0}});
    };
    const auto rest = [&](SpellName spell) {
        for (int i = 0; i < 55; ++i) {
            count += habits.when_idle;
            pass(spell, false, 20'000);
        }
    };
    for (int i = 0; i < 1200; ++i) pass(SpellName::busy, true, habits.request_time);
    rest(SpellName::after_busy);
    for (int i = 0; i < 120; ++i) {
        pass(SpellName::light, true, habits.request_time);
        pass(SpellName::light, false, 9 * habits.request_time);
    }
    rest(SpellName::after_light);
    return attribute({timeline.sources().at(0)}, timeline.spells()).at(0);
}

Habits any_timer() {
    return {.each_request = *rc::gen::inRange(1U, 5U),
            .tick = *rc::gen::element(50'000U, 100'000U, 250'000U, 1'000'000U),
            .each_tick = *rc::gen::element(1U, 300U, 1000U),
            .request_time = *rc::gen::resize(100, rc::gen::inRange(60U, 3000U)),
            .phase = *rc::gen::resize(100, rc::gen::inRange(0U, 1'000'000U))};
}

RC_GTEST_PROP(Attribution, ATimerIsLeftOutExactlyAtAnyPace, ()) {
    Habits habits = any_timer();
    habits.flush = *rc::gen::element(0U, 1U);
    const Attribution part = attributed(habits);
    RC_ASSERT(part.value == habits.each_request);
    RC_ASSERT(part.at_least == part.value);
}

TEST(Attribution, ATickThatAReadingCutsOrMissesCastsNoDoubt) {
    for (unsigned tick = 1; tick < 22; ++tick) {
        for (const auto mishap : {&Habits::cut_tick, &Habits::late_tick}) {
            Habits habits{.each_request = 3, .tick = 100'000, .each_tick = 1000};
            habits.*mishap = tick;
            const Attribution part = attributed(habits);
            EXPECT_EQ(part.at_most, 3) << tick;
            EXPECT_FALSE(part.deferred) << tick;
        }
    }
}

RC_GTEST_PROP(Attribution, WorkThatIsLeftToATimerIsTheRequests, ()) {
    Habits habits = any_timer();
    habits.each_tick = *rc::gen::element(0U, 300U);
    habits.deferred = *rc::gen::inRange(1U, 4U);
    const Attribution part = attributed(habits);
    RC_ASSERT(part.deferred);
    RC_ASSERT(part.value == habits.each_request + habits.deferred);
}

TEST(Attribution, ChoresThatAreDoneOnlyWhenIdleAreNotSubtracted) {
    EXPECT_DOUBLE_EQ(attributed({.each_request = 4, .every = 7, .burst = 1, .when_idle = 200}).value,
                     4 + 1.0 / 7);
}

TEST(Attribution, ABurstCountsInFullOnceItHasRecurredAndIsInDoubtBefore) {
    const Attribution met = attributed({.each_request = 3, .every = 350, .burst = 700});
    EXPECT_EQ(met.at_least, 5);
    const Attribution once = attributed({.each_request = 3, .every = 1000, .burst = 600});
    EXPECT_EQ(once.at_least, 3);
    EXPECT_EQ(once.at_most, 3.5);
    EXPECT_EQ(attributed({.each_request = 19, .every = 1000, .burst = 2}).at_most, 19);
}

TEST(Attribution, ATimerThatIsQuickerThanTheRequestsLeavesTheCountInDoubt) {
    const Attribution part = attributed({.each_request = 1, .tick = 100, .each_tick = 1});
    EXPECT_LE(part.at_least, 1);
    EXPECT_GE(part.at_most, 1);
}

TEST(Attribution, ATimerIsNoExactCostOfASlowRequest) {
    EXPECT_LE(
        attributed({.each_request = 3, .tick = 100'000, .each_tick = 1000, .request_time = 120'000}).at_least,
        3);
}

TEST(Attribution, StrayEventsCountOnceTheyAddUp) {
    const Source stray{.thirds = {2, 2, 2}, .excess = {{SpellName::busy, {6, 6}}}};
    const Spells spells{{SpellName::busy, {1200, 1, 1200}}};
    EXPECT_EQ(attribute({stray}, spells).at(0).value, 0);
    EXPECT_EQ(attribute(std::vector<Source>(200, stray), spells).at(0).value, 1.0 / 200);
}

TEST(Attribution, InstructionsAreNotLessenedAtARateThatNeverOccurred) {
    const auto window = [](double time, double count) {
        return Window{time, {{"instructions_per_request", count}}};
    };
    const auto figure = [&](double when_slow) {
        const CountSamples samples{100,
                                   {window(0.1, 50'000), window(0.1, 51'000), window(0.1, 49'000)},
                                   window(1, 900'000),
                                   window(0.2, when_slow)};
        return summarize_run(Counter::instructions, samples).metrics.at(Metric::instructions_per_request);
    };
    EXPECT_EQ(figure(50'000).value, 500);
    EXPECT_EQ(figure(50'000).at_most, 500);
    EXPECT_NEAR(figure(60'000).value.value(), 400, 1e-6);
    EXPECT_GT(figure(200'000).value, 0);
}

RC_GTEST_PROP(StraceLines, CountTheSameInPiecesOfAnySize, ()) {
    const std::string log =
        "41    write(0x3, 0x7ffd, 0x10) = 0x10\n41    write(0x4, 0x7ffd, 0x10 <unfinished ...>\n"
        "42    --- SIGCHLD {si_signo=SIGCHLD} ---\n41    <... write resumed>) = 0x10\n42    getppid() = 0x1\n"
        "42    futex(0x55d0c0de, 0x81, 0x1) = 0\n42    futex(0x55d0c0e2, 0x81, 0x1) = 0\n42    +++ exited "
        "with 0 +++\n"
        "41    write(0x3, 0x7ffd, 0x10";
    StraceLines lines;
    for (std::size_t at = 0, size = 0; at < log.size(); at += size)
        lines.add(std::string_view{log}.substr(at, size = *rc::gen::inRange<std::size_t>(1, 60)));
    std::string counted;
    for (std::size_t i = 0; i < lines.totals().size(); ++i)
        counted += lines.name_of(i) + " " + std::to_string(lines.totals()[i].count) + ", ";
    RC_ASSERT(counted == "write 2, write 1, getppid 1, futex 2, ");
}

TEST(CountedWindows, TheCostOfAReadingIsNeitherTheRequestsNorATimers) {
    const Metric metric = Metric::instructions_per_request;
    const auto window = [&](double count) { return Window{0.1, {{key_of(metric), count}}}; };
    CountSamples samples{.requests = 100, .windows = std::vector(3, window(500'488))};
    EXPECT_FALSE(is_exact(samples));
    samples.idle = window(488);
    EXPECT_TRUE(is_exact(samples));
    const auto figure = [&] { return summarize_run(Counter::instructions, samples).metrics.at(metric); };
    EXPECT_EQ(figure().value, 5000);
    EXPECT_FALSE(figure().background);

    samples.windows[1] = window(500'976);
    EXPECT_FALSE(is_exact(samples));
    EXPECT_EQ(figure().background, 4880);
}

}  // namespace
}  // namespace layerbench
