#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <layerbench/probe/tracker/tracker.hpp>
#include <random>

#include <sys/wait.h>
#include "tests/support/counting_new.hpp"

namespace layerbench::probe {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

Telemetry flushed(Tracker& tracker) {
    tracker.flush();
    return tracker.telemetry();
}

TEST(Tracker, ProducersNeitherAllocateNorWaitForAStuckReader) {
    Tracker tracker{{.lanes = 1, .lane_capacity = 64}};
    std::latch stuck{1};
    std::latch released{1};
    tracker.on_event([&, first = true](const Observation&) mutable {
        if (std::exchange(first, false)) stuck.count_down();
        released.wait();
    });
    tracker.start();
    const Emitter emitter = tracker.emitter("work");
    const auto reactor = tracker.reactor("loop");
    emitter.record();
    stuck.wait();

    const auto before = testing::allocated().blocks;
    for (std::uint64_t id = 0; id < 1000; ++id) {
        emitter.start(id);
        emitter.end(id);
        timed(emitter, [] {})();
        emitter.count_allocation(8);
        reactor->request_served();
    }
    EXPECT_EQ(testing::allocated().blocks, before);
    EXPECT_EQ(tracker.accounts(), (Accounts{3001, 1, 2936, 64}));
    released.count_down();
    EXPECT_EQ(flushed(tracker).accounts, (Accounts{3001, 65, 2936, 0}));
}

TEST(Tracker, CallbacksRunInOrderWithNoLockHeldAndSurviveExceptions) {
    Tracker tracker;
    std::vector<std::string> log;
    tracker.on_event([&](const Observation& seen) {
        (void)tracker.emitter("from a callback");
        tracker.flush();
        if (seen.event.value == 1) throw std::runtime_error{"thrown"};
        log.push_back("first " + std::to_string(seen.event.value));
    });
    tracker.on_event([&](const Observation& seen) {
        log.push_back(std::string{seen.name} + " " + std::to_string(seen.event.value));
    });
    tracker.on_error([&](const std::exception_ptr& error) {
        log.emplace_back("error");
        std::rethrow_exception(error);
    });
    tracker.start();
    for (const int value : {1, 2}) tracker.emitter("mine").record(value);
    tracker.flush();
    tracker.cancel();
    EXPECT_THAT(log, ElementsAre("error", "mine 1", "first 2", "mine 2"));
}

TEST(Tracker, SourcesAreChosenOneByOneAndTrackersShareNothing) {
    Tracker some{{.sources = Sources::parse("process, operations")}};
    Tracker all;
    for (Tracker* tracker : {&some, &all}) {
        tracker->start();
        tracker->add_gauge("queue", [] { return 3; });
        tracker->emitter("cache").record(4);
        tracker->emitter("heap").count_allocation(100);
        tracker->reactor("loop")->connection_opened();
    }
    const Emitter queries = some.emitter("query");
    Operation{queries, 1}.end();

    const Telemetry few = flushed(some);
    EXPECT_EQ(few.operations.at("query").count, 1U);
    EXPECT_GE(few.process.value().descriptors, 3U);
    EXPECT_TRUE(few.events.empty() && few.gauges.empty() && few.reactors.empty() && !few.heap &&
                !few.accounts);
    const Telemetry many = flushed(all);
    EXPECT_TRUE(many.operations.empty());
    EXPECT_TRUE(many.stalls.empty());
    EXPECT_EQ(many.events.at("cache").sum, 4U);
    EXPECT_EQ(many.gauges.at("queue"), 3);
    EXPECT_EQ(many.heap.value().allocated_bytes, 100U);
    EXPECT_EQ(many.reactors.at("loop").open_connections, 1U);
    EXPECT_GT(many.reactors.at("loop").cpu_ns, 0);
    EXPECT_THROW(Sources::parse("stalls,lock"), std::invalid_argument);
}

TEST(Tracker, MalformedEventsAreCountedAndSpoilNothing) {
    Tracker tracker;
    tracker.start();
    const Emitter emitter = tracker.emitter("work");
    const Ticks now = Clock::calibrated().now();
    for (const Event& event :
         {Event{now, 1, emitter.label(), EventKind{99}}, Event{now, 1, 1000}, Event{0, 1, emitter.label()},
          Event{now * 2 + 100'000'000'000, 1, emitter.label(), EventKind::operation_start},
          Event{now, ~Ticks{0}, emitter.label(), EventKind::stall}}) {
        emitter.emit(event);
    }
    Operation{emitter, 1}.end();
    const Telemetry telemetry = flushed(tracker);
    EXPECT_EQ(telemetry.unpaired, Unpaired{.malformed = 5});
    EXPECT_EQ(telemetry.operations.at("work").count, 1U);
    for (int i = 0; i < 300; ++i) tracker.emitter(std::to_string(i)).record();
    EXPECT_EQ(flushed(tracker).events.at("other").count, 46U);
}

TEST(Tracker, AContendedLockShowsAndAFreeOneDoesNot) {
    Tracker tracker;
    tracker.start();
    Mutex mutex{tracker.emitter("store")};
    { const std::scoped_lock free{mutex}; }
    EXPECT_TRUE(flushed(tracker).lock_waits.empty());
    while (flushed(tracker).lock_waits.empty()) {  // Again, should the waiter have been slow to start.
        std::unique_lock held{mutex};
        const std::jthread waiter{[&] { const std::scoped_lock lock{mutex}; }};
        std::this_thread::sleep_for(20ms);
        held.unlock();
    }
    EXPECT_EQ(tracker.telemetry().lock_waits.at("store").count, 1U);
}

TEST(Tracker, TheReaderSurvivesStopAndResetAndOnlyCancelEndsIt) {
    std::optional<Tracker> tracker{std::in_place};
    std::vector<std::thread::id> readers;
    tracker->on_event([&](const Observation&) { readers.push_back(std::this_thread::get_id()); });
    const Emitter emitter = tracker->emitter("work");
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(emitter.record(), Emitted::off);
        tracker->start();
        tracker->start();
        emitter.record();
        tracker->reset();
        emitter.record();
        tracker->stop();
        tracker->stop();
        EXPECT_EQ(flushed(*tracker).events.at("work").count, 1U);
    }
    EXPECT_THAT(readers, ::testing::AllOf(::testing::SizeIs(4), ::testing::Each(readers.at(0))));
    tracker->cancel();
    tracker->cancel();
    tracker->start();
    tracker->flush();
    EXPECT_EQ(emitter.record(), Emitted::off);
    tracker.reset();
    EXPECT_EQ(emitter.record(), Emitted::off);
}

TEST(Tracker, ACallbackMayDestroyIt) {
    auto tracker = std::make_unique<Tracker>(TrackerOptions{.sample_period = 1ms});
    std::latch started{1};
    const auto destroyed = std::make_shared<std::promise<void>>();
    auto done = destroyed->get_future();
    tracker->on_sample([&, destroyed](const Telemetry&) {
        started.wait();
        tracker.reset();
        destroyed->set_value();
    });
    tracker->start();
    started.count_down();
    EXPECT_EQ(done.wait_for(30s), std::future_status::ready);
}

TEST(Tracker, NoCallbackStartsAfterOneHasCancelled) {
    Tracker tracker{{.read_period = 1h}};
    int calls = 0;
    for (int i = 0; i < 2; ++i)
        tracker.on_event([&](const Observation&) {
            ++calls;
            tracker.cancel();
        });
    tracker.start();
    tracker.flush();  // Or the reader's first round could cancel before all three events are recorded.
    for (int i = 0; i < 3; ++i) tracker.emitter("work").record();
    tracker.flush();
    tracker.cancel();
    EXPECT_EQ(calls, 1);
    EXPECT_EQ(tracker.accounts(), (Accounts{3, 1, 2, 0}));
}

TEST(Tracker, AReusedIdIsPairedInOrderOfTimeAcrossThreads) {
    Tracker tracker{{.sample_period = 1h, .read_period = 1h, .lanes = 64}};
    tracker.start();
    flushed(tracker);  // The reader makes a round when it starts, which must not fall between the two
                       // threads' events.
    const Emitter emitter = tracker.emitter("work");
    const Ticks now = Clock::calibrated().now() - 10'000'000;
    const auto emit = [&](Ticks start, Ticks end) {
        emitter.emit({now + start, 1, emitter.label(), EventKind::operation_start});
        emitter.emit({now + end, 1, emitter.label(), EventKind::operation_end});
    };
    emit(0, 9'001'000);
    std::jthread{emit, 9'000'000, 1000}.join();
    const Durations paired = flushed(tracker).operations.at("work");
    EXPECT_EQ(paired.count, 2U);
    EXPECT_LT(paired.max(), 2000);
}

TEST(Tracker, AForkedChildCanDestroyItsCopy) {
    std::optional<Tracker> tracker{std::in_place};
    const pid_t child = ::fork();
    if (child == 0) {
        tracker.reset();
        ::_exit(7);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST(Tracker, UnderASeededStressEveryEventIsDeliveredOrCountedAsDropped) {
    for (unsigned seed = 0; seed < 8; ++seed) {
        Tracker tracker{{.sample_period = 1ms,
                         .read_period = 1ms,
                         .lanes = 2,
                         .lane_capacity = 32,
                         .open_operations = 8}};
        std::uint64_t delivered = 0;
        std::atomic<std::uint64_t> produced{0};
        tracker.on_event([&](const Observation&) { ++delivered; });
        tracker.start();
        const auto act = [&](unsigned thread) {
            std::mt19937 random{seed * 10 + thread};
            const Emitter emitter = tracker.emitter("thread " + std::to_string(thread % 2));
            for (int step = 0; step < 3000; ++step) {
                switch (const auto lot = random() % 400) {
                    case 0: tracker.stop(); break;
                    case 1: tracker.reset(); break;
                    case 2: (void)flushed(tracker); break;
                    case 3: tracker.reactor("loop")->beat(); break;
                    case 4: step > 2500 && seed % 2 == 0 ? tracker.cancel() : tracker.start(); break;
                    case 5: tracker.start(); break;
                    default:
                        produced +=
                            (lot % 2 == 0 ? emitter.start(lot / 40) : emitter.end(lot / 40)) == Emitted::off
                                ? 0
                                : 1;
                }
            }
        };
        std::vector<std::jthread> threads;
        threads.reserve(4);
        for (unsigned thread = 0; thread < 4; ++thread) threads.emplace_back(act, thread);
        threads.clear();
        tracker.cancel();
        EXPECT_GT(delivered, 0U);
        EXPECT_EQ(tracker.accounts(), (Accounts{produced, delivered, produced - delivered, 0}))
            << "seed " << seed;
    }
}

}  // namespace
}  // namespace layerbench::probe
