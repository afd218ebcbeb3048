#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "harness/measure/rotations/paired_server.hpp"

namespace layerbench::testing {

/// A server and its load, whose time passes only on the clock given. It is kept fully busy, and takes `cost`
/// for each request, give or take `noise`.
class FakeServer final : public LoadSource, public PairedServer {
public:
    FakeServer(Clock::time_point& now, Duration cost, double noise = 0.002)
        : now_{now}, cost_{cost}, noise_{1, std::max(noise, 1e-12)} {}

    void warm_up(Duration time) override { run({.time = time}); }

    LoadReport run(const loadgen::Burst& burst) override {
        EXPECT_FALSE(paused);
        LoadReport report;
        if (burst.volleys > 0) {
            report.requests = std::uint64_t{1000} * burst.volleys;
            report.elapsed = from_seconds(seconds(cost_) * static_cast<double>(report.requests) *
                                          noise_(random_) * volley_factor(volleys_++));
        } else {
            report.elapsed = burst.requests == 1 ? cost_ : burst.time;
            report.requests =
                static_cast<std::uint64_t>(seconds(report.elapsed) / seconds(cost_) * noise_(random_));
        }
        if (on_load) on_load(burst);
        now_ += report.elapsed;
        cpu_ += report.elapsed;
        report.latency.record(cost_);
        return report;
    }

    LoadSource& connect(Connections /*connections*/) override { return *this; }
    [[nodiscard]] std::optional<Duration> settled_cpu() const override { return cpu_; }
    [[nodiscard]] std::optional<Duration> metered_cpu(Duration /*patience*/) const override {
        return stays_awake ? std::nullopt : std::optional{cpu_};
    }
    void list_threads() override {}
    [[nodiscard]] Duration cpu() const override { return cpu_; }
    [[nodiscard]] std::map<std::string, double> dependency_cpu_ns(
        const std::map<std::string, double>& /*since*/) const override {
        return {};
    }
    [[nodiscard]] const LoadSpec& load_spec() const override {
        static const LoadSpec usual;
        return usual;
    }
    [[nodiscard]] bool expects_failures() const override { return false; }
    [[nodiscard]] bool allows_polling() const override { return true; }
    void check_replies(const std::vector<loadgen::Sample>& /*samples*/, PairSide& /*side*/) const override {}
    void set_paused(bool is_paused) override { paused = is_paused; }
    void list_processes() override {}
    void check_processes() override {}
    void check_alive() override {}

    bool paused = false;
    bool stays_awake = false;  ///< After a volley.
    std::function<void(const loadgen::Burst&)> on_load;

    /// How much dearer a request is in its nth volley than under sustained load.
    std::function<double(unsigned)> volley_factor = [](unsigned) { return 1; };

private:
    Clock::time_point& now_;
    Duration cost_;
    Duration cpu_{0};
    unsigned volleys_ = 0;
    std::mt19937_64 random_{static_cast<std::uint64_t>(cost_.count())};
    std::normal_distribution<double> noise_;
};

}  // namespace layerbench::testing
