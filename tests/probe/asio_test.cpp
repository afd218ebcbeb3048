#include <gtest/gtest.h>

#include <layerbench/probe/asio.hpp>
// The adapter comes first, to show that it needs nothing before it.
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <layerbench/probe/tracker/asio.hpp>
#include <layerbench/probe/tracker/tracker.hpp>
#include <list>

namespace layerbench::probe {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

TEST(Asio, TheContextFollowsInterleavedHandlersAcrossThreads) {
    Recorder recorder;
    asio::io_context loop;
    asio::thread_pool pool{2};
    const auto strand = asio::make_strand(loop);
    std::list<Context> contexts;
    std::list<asio::steady_timer> timers;
    for (int id = 1; id <= 50; ++id) {
        const auto last = [&, id, work = asio::make_work_guard(loop)] {
            EXPECT_TRUE(strand.running_in_this_thread());
            current().inc("sum", id);
        };
        const auto elsewhere = [&, id, last] {
            current().inc("sum", id);
            asio::post(loop, bind_context(asio::bind_executor(strand, last)));
        };
        timers.emplace_back(loop, (id % 5) * 1ms)
            .async_wait(
                bind_context(contexts.emplace_back(recorder), [&, id, elsewhere](boost::system::error_code) {
                    current().inc("sum", id);
                    asio::post(loop, [] { EXPECT_EQ(Scope::innermost(), nullptr); });
                    asio::post(with_context(pool.get_executor()), elsewhere);
                }));
    }
    loop.run();
    pool.join();
    int id = 0;
    for (const Context& context : contexts) EXPECT_EQ(context.counters()[0].value, 3 * ++id);
}

// The flag is relaxed, so that for ThreadSanitizer only the executor's own count orders its use and its end.
TEST(Asio, AnExecutorWithAContextMayEndOnAnotherThread) {
    Recorder recorder;
    Context context{recorder};
    asio::io_context loop;
    asio::any_io_executor executor = with_context(asio::any_io_executor{loop.get_executor()}, context);
    std::atomic<bool> released{false};
    std::thread last_owner{[executor, &released] {
        while (!released.load(std::memory_order_relaxed)) std::this_thread::yield();
    }};
    asio::post(executor, [] { current().inc("runs", 1); });
    executor = nullptr;
    released.store(true, std::memory_order_relaxed);
    last_owner.join();
    loop.run();
    ASSERT_EQ(context.counters().size(), 1U);
    EXPECT_EQ(context.counters()[0].value, 1);
}

asio::awaitable<int> nested_call() {
    current().note("depth", "inner");
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    co_return 7;
}

asio::awaitable<void> request(int id, Recorder& inner, asio::io_context& loop, asio::thread_pool& pool) {
    Context* const mine = &current();
    asio::steady_timer timer{loop, (id % 5) * 1ms};
    co_await timer.async_wait(asio::use_awaitable);
    EXPECT_EQ(&current(), mine);

    const auto loop_thread = std::this_thread::get_id();
    co_await asio::post(asio::bind_executor(with_context(pool.get_executor()), asio::use_awaitable));
    EXPECT_NE(std::this_thread::get_id(), loop_thread);
    EXPECT_EQ(&current(), mine);
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);

    current().inc("sum", co_await observe(inner, nested_call()));
    EXPECT_EQ(&current(), mine);
    if (id % 2 == 0) throw std::range_error{"even"};
}

TEST(Asio, TheContextFollowsInterleavedCoroutines) {
    Recorder outer;
    Recorder inner;
    asio::io_context loop;
    asio::thread_pool pool{1};
    int thrown = 0;
    for (int id = 0; id < 40; ++id) {
        asio::co_spawn(loop, observe(outer, request(id, inner, loop, pool)),
                       [&](const std::exception_ptr& error) {
                           EXPECT_EQ(Scope::innermost(), nullptr);
                           thrown += error ? 1 : 0;
                       });
    }
    loop.run();
    pool.join();
    const Snapshot snapshot = outer.snapshot();
    EXPECT_EQ(thrown, 20);
    EXPECT_EQ(snapshot.causes.at("std::range_error").counts.failure, 20U);
    EXPECT_EQ(snapshot.counters.at("sum").total().value, 280);
    EXPECT_TRUE(snapshot.notes.empty());
    EXPECT_EQ(inner.snapshot().notes.at("depth").values.at("inner").success, 40U);
}

TEST(Asio, ABlockedLoopShowsAsAStallAndStarvesItsTasks) {
    Tracker tracker{{.starved_after = 40ms}};
    tracker.start();
    const Emitter queue = tracker.emitter("queue");
    asio::io_context loop;
    std::optional<LoopWatch> watch{std::in_place, loop.get_executor(), tracker.reactor("loop"),
                                   WatchOptions{.beat_period = 10ms}};
    asio::post(loop, [] { std::this_thread::sleep_for(50ms); });
    asio::post(loop, timed(queue, [] {}));
    asio::steady_timer end{loop, 100ms};
    end.async_wait([&](boost::system::error_code) { watch.reset(); });
    loop.run();
    tracker.flush();
    const Telemetry telemetry = tracker.telemetry();
    EXPECT_GE(telemetry.stalls.at("loop").max(), 39e6);
    EXPECT_GE(telemetry.dispatch_delays.at("queue").max(), 49e6);
    EXPECT_EQ(telemetry.starved.at("queue"), 1U);
}

}  // namespace
}  // namespace layerbench::probe
