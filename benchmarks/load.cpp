// Benchmarks that need the generator itself rather than the command. Usage: load generator|soak

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <list>
#include <random>
#include <thread>

#include "harness/analysis/statistics.hpp"
#include "harness/system/host.hpp"
#include "loadgen/generator.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

/// The built-in generator against wrk, in turns that alternate on a bare epoll server.
void generator() {
    const LoadSpec usual;
    Trial trial{specimen("costly"), [&](Profile& profile) { profile.load = usual; }};
    trial.examine();
    const auto per_cpu_second = [&](GeneratorKind kind, double duration_s) {
        trial.conditions.generator = kind;
        trial.conditions.duration_s = duration_s;
        const Turn turn = trial.turn(50ms);
        return static_cast<double>(turn.requests) / turn.generator_cpu_ns * 1e9;
    };
    std::vector<double> ratios(15);
    for (double& ratio : ratios)
        ratio = per_cpu_second(GeneratorKind::builtin, 1) / per_cpu_second(GeneratorKind::wrk, 1);
    fmt::print("generator: {:.2f} times wrk's requests per CPU-second (median of {}; {:.2f} to {:.2f})\n",
               median(ratios), ratios.size(), std::ranges::min(ratios), std::ranges::max(ratios));
    for (const double duration_s : {1, 10}) {
        per_cpu_second(GeneratorKind::builtin, duration_s);
        fmt::print("generator: peak memory {} KiB after a run of {} s\n", peak_memory_bytes() / 1024,
                   duration_s);
    }
}

/// Returns how many there were.
std::size_t misbehave_until(const loadgen::Endpoint& endpoint, Clock::time_point end) {
    const std::vector<std::string> attacks{"\x16\x03\x01 junk\r\n\r\n",
                                           "GET / HT",
                                           "",
                                           get("/", "X: " + std::string(9000, 'x') + "\r\n"),
                                           get("/", "Content-Length: 99999999\r\n"),
                                           get("/bytes/100000") + get("/bytes/100000")};
    std::mt19937 random{1};
    std::list<RawClient> lingering;
    std::size_t count = 0;
    for (; Clock::now() < end; ++count, std::this_thread::sleep_for(5ms)) {
        lingering.emplace_back(endpoint).send(attacks[random() % attacks.size()], 10ms);
        if (random() % 3 == 0) lingering.back().finish_sending();
        if (lingering.size() > 200) lingering.pop_front();
    }
    return count;
}

/// `app` under 10,000 good connections and a stream of bad ones, for two minutes.
bool soak() {
    raise_descriptor_limit();
    const RunningServer app{bundled("app --threads 2")};
    auto bad = std::async(std::launch::async, misbehave_until, app.endpoint, Clock::now() + 120s);
    loadgen::Generator good{
        app.endpoint,
        {.scenario = loadgen::Scenario::of({post("/orders", R"({"item": 7})")}, {.status = 201}),
         .connections = 10'000}};
    for (int part = 1; part <= 6; ++part) {
        const loadgen::Tally tally = good.run({.time = 20s});
        const std::string status = *try_read(fmt::format("/proc/{}/status", app.pid()));
        fmt::print("soak: {:3} s  {} connections served  {} requests  {} reconnects  {}  app holds {} KiB\n",
                   part * 20, tally.served_connections, tally.requests, tally.reconnects,
                   tally.fault ? tally.fault->detail : "no failure",
                   std::atol(&status[status.find("VmRSS:") + 6]));
        if (tally.fault) return false;
    }
    fmt::print("soak: {} bad clients\n", bad.get());
    return true;
}

}  // namespace
}  // namespace layerbench::testing

int main(int argc, char** argv) try {
    const std::string which = argc == 2 ? argv[1] : "";
    if (which == "soak") return layerbench::testing::soak() ? 0 : 1;
    if (which != "generator") throw std::invalid_argument{"usage: load generator|soak"};
    layerbench::testing::generator();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
