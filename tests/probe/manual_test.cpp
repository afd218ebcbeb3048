// The examples of docs/probe.md and docs/tracker.md. Another test checks that they stand here word for word.

#include <gtest/gtest.h>

#include <boost/asio/io_context.hpp>
#include <iostream>
#include <layerbench/probe/export/dogstatsd.hpp>
#include <layerbench/probe/probe.hpp>
#include <layerbench/probe/tracker/asio.hpp>
#include <layerbench/probe/tracker/tracker.hpp>

namespace manual {
namespace {

namespace probe = layerbench::probe;

struct Request {
    bool pricing_is_up = true;
};

bool fetch_price(const Request& request) {
    return request.pricing_is_up;
}

bool serve_cached(const Request&) {
    return true;
}

struct Shop {
    probe::Recorder recorder;

    void handle(const Request& request) {
        probe::Context context{recorder};
        context.note("route", "/price");
        if (!fetch_price(request)) {
            context.fail("timeout", "no reply from pricing");
            if (serve_cached(request)) context.fall_back();
        }
        context.inc("rows", 3);
    }

    void print() { std::cout << recorder.snapshot(); }
};

/// Only compiled, since it would send to whatever collector this host has.
[[maybe_unused]] void track(boost::asio::io_context& io) {
    probe::DogStatsd statsd{"127.0.0.1:8125"};
    probe::Tracker tracker;
    tracker.on_sample([&](const probe::Telemetry& now) { statsd.send(probe::metrics_of(now)); });
    tracker.start();
    probe::Mutex mutex{tracker.emitter("orders")};
    const auto reactor = tracker.reactor("reactor-0");
    const probe::LoopWatch watch{io.get_executor(), reactor};
}

TEST(ProbeManual, ACachedPriceIsAFallback) {
    Shop shop;
    shop.handle({});
    shop.handle({.pricing_is_up = false});
    shop.print();
    EXPECT_EQ(shop.recorder.snapshot().fallbacks(), 1U);
}

TEST(ProbeManual, TheRunnerCountsOnlyWhatFollowsTheWarmUp) {
    const probe::Snapshot snapshot = probe::run([](probe::Context& context) { context.inc("rows"); },
                                                {.iterations = 100'000, .warmup = 1000, .threads = 2});
    EXPECT_EQ(snapshot.count(), 100'000U);
}

}  // namespace
}  // namespace manual
