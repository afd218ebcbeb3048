// How often a request makes a thread sleep, and how often for a lock.

#include <linux/futex.h>

#include "base/text.hpp"
#include "harness/measure/counts/counters.hpp"
#include "harness/measure/counts/route_counts.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

/// Mutexes wait with these. Condition variables, on which idle threads sleep, use FUTEX_WAIT_BITSET.
double lock_waits_in(std::string_view trace) {
    double waits = 0;
    for (const std::string_view line : split(trace, "\n")) {
        const std::size_t call = line.find("futex(");
        unsigned operation = 0;
        if (call == std::string_view::npos ||
            std::sscanf(std::string{line.substr(call)}.c_str(), "futex(%*x, %x", &operation) != 1)
            continue;
        operation &= FUTEX_CMD_MASK;
        waits += operation == FUTEX_WAIT || operation == FUTEX_LOCK_PI ? 1 : 0;
    }
    return waits;
}

}  // namespace

CountSamples count_context_switches(Launcher& launcher, const Subject& subject, CountPlan /*plan*/) {
    constexpr unsigned requests_in_window = 200;
    const auto running = launcher.start(subject);
    Pacer pacer{*running};
    std::map<pid_t, double> by_thread;  // With those that have ended.
    return count_visits(*running, pacer, Counter::switches, requests_in_window, [&] {
        for (const auto& [thread, sleeps] : running->tree().sleeps()) by_thread[thread] = sleeps;
        double sum = 0;
        for (const auto& [thread, switches] : by_thread) sum += switches;
        return Totals{{key_of(Metric::context_switches_per_request), sum}};
    });
}

CountSamples count_lock_waits(Launcher& launcher, const Subject& subject, CountPlan /*plan*/) {
    const Setup& setup = launcher.setup();
    if (setup.wide_cpus().size() < 2) throw Uncountable{too_few_cpus};
    if (!find_program("strace")) throw Uncountable{"strace is not installed: sudo apt-get install strace"};
    const ScratchDir folder;
    const fs::path log = folder.path() / "trace";
    // With the filter, no other call stops the server.
    const auto running = launcher.start(subject, {.wrapper = {"strace", "-f", "-qq", "--seccomp-bpf", "-e",
                                                              "trace=futex", "-e", "raw=futex", "-o", log},
                                                  .slowdown = 3,
                                                  .on_wide_cpus = true});
    BuiltinLoad load{*running};
    const auto total = [&] {
        running->tree().settle(50ms);
        return lock_waits_in(try_read(log).value_or(""));
    };
    CountSamples samples{.requests = static_cast<unsigned>(load.tally({.time = 100ms}).requests)};
    for (double before = total(); samples.windows.size() < 3;) {
        const loadgen::Tally tally = load.tally({.requests = samples.requests});
        const double after = total();
        samples.windows.push_back(
            {seconds(tally.elapsed),
             {{key_of(Metric::lock_waits_per_request), after - std::exchange(before, after)}}});
    }
    return samples;
}

}  // namespace layerbench
