#include "harness/measure/profile/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

/// Every context switch copies a stack.
constexpr std::uint64_t most_watched_requests = 2000;

struct WatchedThread {
    SampledStack stack;
    std::optional<double> off_since;
};

/// The kernel's frames differ from wait to wait at one place in the program.
SampledStack user_part(SampledStack stack) {
    std::erase_if(stack, [](const SampledFrame& frame) { return frame.in_kernel; });
    return stack;
}

}  // namespace

Switches parse_switches(std::string_view text, const std::vector<Stretch>& quiet) {
    Switches found;
    std::map<long, WatchedThread> threads;
    std::set<SampledStack> idle;
    const auto end_wait = [&](WatchedThread& thread, double now) {
        const auto since = std::exchange(thread.off_since, std::nullopt);
        const SampledStack stack = std::exchange(thread.stack, {});
        if (!since || stack.empty()) return;
        if (std::ranges::any_of(quiet,
                                [&](const Stretch& each) { return *since < each.to && now > each.from; })) {
            idle.insert(user_part(stack));
        } else if (std::isfinite(now)) {
            const double ns = (now - *since) * 1e9;
            found.waits[stack] += {1, ns, ns * ns};
        }
    };
    double events = 0;
    double lost = 0;
    WatchedThread* sampled = nullptr;
    for (const std::string_view line : split(text, "\n")) {
        if (line.starts_with('\t')) {
            if (sampled != nullptr) add_frame(line, sampled->stack);
            continue;
        }
        long id = 0;
        double now = 0;
        sampled = nullptr;
        if (std::sscanf(std::string{line}.c_str(), "%ld %lf:", &id, &now) != 2) continue;
        ++events;
        WatchedThread& thread = threads[id];
        const auto says = [line](std::string_view words) {
            return line.find(words) != std::string_view::npos;
        };
        if (says("PERF_RECORD_LOST")) {
            lost += std::atof(std::string{line.substr(line.rfind(' '))}.c_str());
            threads.clear();  // Any of them may have woken meanwhile.
        } else if (says("SWITCH IN")) {
            end_wait(thread, now);
        } else if (says("SWITCH OUT")) {
            if (!says("preempt")) thread.off_since = now;
        } else {
            thread = {};
            sampled = &thread;
        }
    }
    for (auto& [id, thread] : threads) end_wait(thread, std::numeric_limits<double>::infinity());
    std::erase_if(found.waits, [&](const auto& wait) { return idle.contains(user_part(wait.first)); });
    found.lost_share = lost / std::max(1.0, lost + events);
    return found;
}

ProfiledRound watch_waits(Server& server, const PerfSetup& perf, Duration time,
                          std::optional<unsigned> route) {
    if (!server.subject().traits.cpu_unavailable.empty())
        throw PerfUnavailable{server.subject().traits.cpu_unavailable};
    BuiltinLoad load{server};
    load.warm_up(server.subject().spec.warmup.value_or(100ms));
    PerfRecording recording{switch_events(perf), server.tree().processes(), server.setup().cpus.load};
    std::vector<Stretch> quiet;
    const auto rest = [&](Duration length) {
        pause_for(10ms);  // For what the server does just after a reply.
        const double from = perf_clock();
        pause_for(length);
        quiet.push_back({from, perf_clock()});
    };
    const LoadSpec& spec = server.setup().profile.load;
    ProfiledRound round;
    for (const auto end = Clock::now() + time;
         Clock::now() < end && round.requests < most_watched_requests;) {
        loadgen::Burst burst = offered_burst(
            spec, spec.rate ? std::max<Duration>(time / 8, from_seconds(2 / *spec.rate)) : time / 8,
            round.requests);
        burst.requests = std::max<std::uint64_t>(most_watched_requests / 8, spec.connections);
        burst.entry = route;
        round.requests += load.run(burst).requests;
        rest(5ms);
    }
    rest(200ms);
    server.check_alive();
    const Switches seen = parse_switches(
        recording.finish("tid,time", {"--ns", "--show-switch-events", "--show-lost-events"}), quiet);
    if (round.requests == 0)
        throw PerfUnavailable{"no request was answered in the time: use a longer --duration"};
    if (seen.lost_share > 0.05) {
        throw PerfUnavailable{fmt::format(
            "perf lost {:.0f}% of the context switches: use --stacks fp, a lower --rate, or run as root",
            100 * seen.lost_share)};
    }
    round.stacks = with_short_names(seen.waits);
    return round;
}

}  // namespace layerbench
