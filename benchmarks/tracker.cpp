// Three workloads with tracking off and on, and the cost of one event.
#include <layerbench/probe/tracker/asio.hpp>
#include <layerbench/probe/tracker/tracker.hpp>
// The library's headers come first, to show that they need nothing before them.
#include <boost/asio/io_context.hpp>

#include "benchmarks/allocation_report.hpp"

namespace {

namespace probe = layerbench::probe;

/// Read often and with room to spare, so that events are delivered: dropping one is cheaper.
struct Tracked {
    explicit Tracked(bool on) {
        if (on) tracker.start();
    }
    void report_drops(benchmark::State& state) const {
        const probe::Accounts accounts = tracker.accounts();
        state.counters["dropped%"] = 100 * static_cast<double>(accounts.dropped) /
                                     std::max(1.0, static_cast<double>(accounts.produced));
    }

    probe::Tracker tracker{
        {.read_period = std::chrono::milliseconds{1}, .lanes = 4, .lane_capacity = 1U << 19U}};
    probe::Emitter emitter = tracker.emitter("work");
};

/// No reader keeps up with a thread that does nothing else, so it is given time off the clock.
void one_event(benchmark::State& state, bool on) {
    Tracked tracked{on};
    constexpr int batch = 200'000;
    {
        const AllocationReport report{state};
        while (state.KeepRunningBatch(batch)) {
            for (int i = 0; i < batch; ++i) benchmark::DoNotOptimize(tracked.emitter.record());
            state.PauseTiming();
            tracked.tracker.flush();
            state.ResumeTiming();
        }
    }
    tracked.report_drops(state);
}

/// An operation of 32 allocations, each reported.
void allocation_heavy(benchmark::State& state, bool on) {
    const Tracked tracked{on};
    std::uint64_t id = 0;
    {
        const AllocationReport report{state};
        for ([[maybe_unused]] auto iteration : state) {
            const probe::Operation operation{tracked.emitter, ++id};
            for (std::size_t bytes = 32; bytes <= 1024; bytes += 32) {
                benchmark::DoNotOptimize(std::vector<char>(bytes).data());
                tracked.emitter.count_allocation(bytes);
            }
        }
    }
    tracked.report_drops(state);
}

void hold_briefly(probe::Mutex& mutex) {
    const std::scoped_lock lock{mutex};
    for (int i = 0; i < 200; ++i) benchmark::DoNotOptimize(i);
}

/// Taking a lock that another thread takes all the time.
void lock_contended(benchmark::State& state, bool on) {
    const Tracked tracked{on};
    probe::Mutex mutex{tracked.emitter};
    {
        const std::jthread rival{[&](const std::stop_token& stop) {
            while (!stop.stop_requested()) hold_briefly(mutex);
        }};
        const AllocationReport report{state};
        for ([[maybe_unused]] auto iteration : state) hold_briefly(mutex);
    }
    tracked.report_drops(state);
}

/// Posting and running 16 empty tasks, each timed.
void dispatch_heavy(benchmark::State& state, bool on) {
    const Tracked tracked{on};
    boost::asio::io_context loop{1};
    {
        const AllocationReport report{state};
        for ([[maybe_unused]] auto iteration : state) {
            for (int i = 0; i < 16; ++i) boost::asio::post(loop, timed(tracked.emitter, [] {}));
            loop.restart();
            loop.run();
        }
    }
    tracked.report_drops(state);
}

BENCHMARK_CAPTURE(one_event, off, false);
BENCHMARK_CAPTURE(one_event, on, true);
BENCHMARK_CAPTURE(allocation_heavy, off, false);
BENCHMARK_CAPTURE(allocation_heavy, on, true);
BENCHMARK_CAPTURE(lock_contended, off, false);
BENCHMARK_CAPTURE(lock_contended, on, true);
BENCHMARK_CAPTURE(dispatch_heavy, off, false);
BENCHMARK_CAPTURE(dispatch_heavy, on, true);

}  // namespace
