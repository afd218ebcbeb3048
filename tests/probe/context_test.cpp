#include <gmock/gmock.h>

#include <layerbench/probe/probe.hpp>
#include <sstream>
#include <thread>

#include "tests/support/counting_new.hpp"

namespace layerbench::probe {
namespace {

using ::testing::HasSubstr;

struct OutOfStock : std::runtime_error {
    using std::runtime_error::runtime_error;
};

TEST(Context, EndsAsExactlyOneOutcome) {
    Recorder recorder;
    const auto end_as = [&](const std::function<void(Context&)>& steps) {
        Context context{recorder};
        steps(context);
        context.finish();
        context.finish();
        return std::string{name_of(context.outcome())} + " " + std::string{context.cause()};
    };
    EXPECT_EQ(end_as([](Context&) {}), "success ");
    EXPECT_EQ(end_as([](Context& c) {
                  c.fail("first", "why");
                  c.fail("second");
              }),
              "failure first");
    EXPECT_EQ(end_as([](Context& c) {
                  c.fail("first");
                  c.fall_back();
              }),
              "fallback first");
    EXPECT_EQ(end_as([](Context& c) {
                  c.fail("first");
                  c.fall_back(c.cause());
              }),
              "fallback first");
    EXPECT_EQ(end_as([](Context& c) {
                  c.fall_back("stale");
                  c.set_succeeded(true);
              }),
              "fallback stale");
    EXPECT_EQ(end_as([](Context& c) {
                  c.fail("first");
                  c.set_succeeded(true);
              }),
              "success ");
    EXPECT_EQ(end_as([](Context& c) { c.set_succeeded(false); }), "failure unspecified");
    EXPECT_EQ(end_as([](Context& c) { c.fail(std::out_of_range{"no"}); }), "failure std::out_of_range");

    const Snapshot snapshot = recorder.snapshot();
    EXPECT_EQ(std::tuple(snapshot.successes(), snapshot.fallbacks(), snapshot.failures()),
              std::tuple(2U, 3U, 3U));
    EXPECT_EQ(snapshot.causes.at("first"), (Cause{{0, 2, 1}, "why"}));
}

TEST(Context, AnExceptionThatUnwindsItIsAFailureAndARetryKeepsAFallback) {
    Recorder recorder;
    struct CleanUp {
        Recorder& recorder;
        ~CleanUp() { Context{recorder}.inc("cleaned"); }
    };
    try {
        const Context context{recorder};
        const CleanUp clean_up{recorder};
        throw OutOfStock{"no tea"};
    } catch (const OutOfStock&) {
        Context context{recorder};
        context.fall_back("stale");
        context.fail("timeout");
        context.set_succeeded(true);
    }
    const Snapshot snapshot = recorder.snapshot();
    EXPECT_EQ(std::tuple(snapshot.successes(), snapshot.fallbacks(), snapshot.failures()),
              std::tuple(1U, 1U, 1U));
    EXPECT_EQ(snapshot.causes.at("exception").counts.failure, 1U);
}

TEST(Context, KeepsCountersAndNotesByOutcome) {
    Recorder recorder;
    for (int i = 0; i < 10; ++i) {
        Context context{recorder};
        context.inc("rows", 5);
        context.inc("rows", -1);
        context.note("shard", "old");
        context.note("shard", i < 3 ? "b" : "a");
        if (i < 3) context.fail("timeout");
        ASSERT_EQ(context.counters().size(), 1U);
        EXPECT_EQ(context.counters()[0].value, 4);
        EXPECT_EQ(context.notes()[0].key.view(), "shard");
    }
    const Snapshot snapshot = recorder.snapshot();
    EXPECT_EQ(snapshot.counters.at("rows"), (ByOutcome<Sum>{{28}, {0}, {12}}));
    EXPECT_EQ(snapshot.notes.at("shard"), (NoteSummary{{{"a", {7, 0, 0}}, {"b", {0, 0, 3}}}, {}}));
}

TEST(Context, AllocatesNothingWhateverArrivesAndCountsWhatDoesNotFit) {
    Recorder recorder;
    std::vector<std::string> words(5000);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = std::to_string(i) + std::string(100, 'x');

    const auto before = testing::allocated().blocks;
    for (std::size_t first = 0; first < words.size(); first += 10) {
        Context context{recorder};
        context.note("id", words[first]);
        for (std::size_t i = first; i < first + 10; ++i) context.inc(words[i]);
        for (std::size_t i = first; i < first + 10; ++i) context.note(words[i], "v");
        context.fail(words[first], words[first]);
    }
    EXPECT_EQ(testing::allocated().blocks, before);

    const Snapshot snapshot = recorder.snapshot();
    std::uint64_t counters = snapshot.overflow.counters;
    std::uint64_t notes = snapshot.overflow.notes;
    std::uint64_t causes = snapshot.overflow.causes;
    for (const auto& [name, sums] : snapshot.counters) counters += sums.total().value;
    for (const auto& [name, cause] : snapshot.causes) causes += cause.counts.total();
    for (const auto& [key, note] : snapshot.notes) {
        notes += note.other.total();
        for (const auto& [value, counts] : note.values) notes += counts.total();
    }
    EXPECT_EQ(std::tuple(counters, notes, causes), std::tuple(5000U, 5500U, 500U));
    EXPECT_GT(snapshot.overflow.counters, 1000U);
    EXPECT_EQ(snapshot.overflow.cut_texts, 500U * 22);
}

TEST(Context, SwitchedOffRecordsNothingButStillKnowsItsOutcome) {
    Recorder recorder{{.enabled = false}};
    Context context{recorder};
    recorder.set_enabled(true);
    context.inc("rows");
    context.fail("timeout");
    context.finish();
    EXPECT_FALSE(context.succeeded());
    EXPECT_TRUE(context.counters().empty());
    EXPECT_EQ(recorder.snapshot().count(), 0U);
    EXPECT_EQ(recorder.snapshot().share(Outcome::failure), std::nullopt);
    Context{recorder}.finish();
    EXPECT_EQ(recorder.snapshot().count(), 1U);
}

TEST(Context, SamplingDoesNotFallInStepWithTheWork) {
    Recorder recorder{{.sample_period = 10}};
    for (int i = 0; i < 200'000; ++i) Context{recorder}.set_succeeded(i % 10 != 0);
    const Snapshot snapshot = recorder.snapshot();
    EXPECT_NEAR(static_cast<double>(snapshot.count()), 20'000, 1000);  // Seven deviations.
    EXPECT_NEAR(*snapshot.share(Outcome::failure), 0.1, 0.015);
    EXPECT_THROW(run([] {}).merge(snapshot), std::invalid_argument);
    EXPECT_THROW(Recorder{{.sample_period = 0}}, std::invalid_argument);
}

TEST(Context, TheCurrentOneIsSafeWithoutAScopeAndAfterItsEnd) {
    current().fail("nobody hears this");
    EXPECT_TRUE(current().succeeded());
    auto context = std::make_unique<Context>();
    const Scope scope{*context};
    EXPECT_EQ(&current(), context.get());
    context.reset();
    EXPECT_EQ(Scope::innermost(), nullptr);
}

TEST(Runner, RecordsExceptionsByTypeAndGoesOn) {
    std::atomic<int> calls{0};
    const Snapshot snapshot = run(
        [&] {
            const int call = calls++ - 10;
            current().inc("calls");
            if (call < 0) throw std::logic_error{"in the warm-up"};
            if (call % 10 == 0) throw OutOfStock{"no tea"};
            if (call % 10 == 1) throw 7;  // NOLINT(misc-throw-by-value-catch-by-reference)
        },
        {.iterations = 1000, .warmup = 10, .threads = 3});
    EXPECT_EQ(calls, 1010);
    EXPECT_EQ(snapshot.successes(), 800U);
    EXPECT_EQ(snapshot.counters.at("calls").total().value, 1000);
    EXPECT_THAT(snapshot.causes, ::testing::ElementsAre(
                                     ::testing::Pair("int", Cause{{0, 0, 100}, ""}),
                                     ::testing::Pair(HasSubstr("OutOfStock"), Cause{{0, 0, 100}, "no tea"})));
    EXPECT_THROW(run([] {}, {.threads = 0}), std::invalid_argument);
}

TEST(Runner, TimesAgreeWithTheSteadyClockAndResourcesAreSeen) {
    std::vector<char> kept;
    double inner_ns = 0;
    const auto began = std::chrono::steady_clock::now();
    const Snapshot snapshot = run(
        [&](Context& context) {
            const auto start = std::chrono::steady_clock::now();
            kept.assign(64 << 20, 'x');
            context.fall_back("bad\x1b[2J\nname");
            inner_ns =
                std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count();
        },
        {.iterations = 1});
    const std::chrono::duration<double, std::nano> outer = std::chrono::steady_clock::now() - began;
    EXPECT_GE(*snapshot.overall().mean(), inner_ns * 0.99);
    EXPECT_LE(*snapshot.overall().mean(), outer.count());
    const MemoryUse memory = snapshot.resources.memory().value();
    EXPECT_GT(memory.delta_bytes(), 60 << 20);
    EXPECT_GE(memory.peak_bytes, memory.after_bytes);
    EXPECT_GT(snapshot.resources.cpu().total_ns(), 0);

    std::ostringstream printed;
    printed << snapshot;
    EXPECT_THAT(printed.str(), HasSubstr("cause bad?[2J?name: 0 failed, 1 fell back"));
}

TEST(Recorder, LosesNothingWhileItIsRead) {
    Recorder recorder;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
        threads.emplace_back([&] {
            for (int call = 0; call < 5000; ++call) Context{recorder}.inc("calls");
        });
    }
    for (int i = 0; i < 20; ++i) {
        Snapshot snapshot = recorder.snapshot();
        EXPECT_EQ(snapshot.counters["calls"].total().value, static_cast<std::int64_t>(snapshot.count()));
    }
    threads.clear();
    EXPECT_EQ(recorder.snapshot().count(), 20'000U);
}

}  // namespace
}  // namespace layerbench::probe
