#include "harness/remote/generators.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <random>

#include "base/text.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"

namespace layerbench {
namespace {

constexpr Duration call_back_limit = 60s;
constexpr double most_requests_per_second = 2e6;  // From one generator, when each needs a number of its own.

std::string new_token() {
    std::random_device device;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

unsigned threads_for(const LoadSpec& load, const Greeting& greeting, unsigned connections) {
    return std::clamp(load.load_threads.value_or(greeting.cpus), 1U, connections);
}

unsigned connections_for(const LoadSpec& load, std::size_t index) {
    return static_cast<unsigned>(loadgen::share_of(load.connections, load.via.size(), index));
}

}  // namespace

RemoteGenerators& RemoteGenerators::of(const Bench& bench) {
    if (!bench.job.generators) bench.job.generators = std::make_shared<RemoteGenerators>(bench);
    return *bench.job.generators;
}

RemoteGenerators::RemoteGenerators(const Bench& bench) {
    const LoadSpec& load = bench.profile.load;
    bench.stage("starting the generators");
    const OwnListener listener = listen_at(load.listen);
    for (const std::string& via : load.via) {
        const std::string token = new_token();
        const std::string command =
            fmt::format("{} {} generate {} {} {}", trimmed(via), shell_quote(load.remote_program),
                        load.listen, listener.port, token);
        remotes_.emplace_back(via, token, Launch{.arguments = in_shell(command), .cpus = bench.cpus.load});
    }
    await_calls(bench, listener.socket);
}

void RemoteGenerators::await_calls(const Bench& bench, const Descriptor& listener) {
    const auto deadline = Clock::now() + call_back_limit;
    for (Remote& awaited : remotes_) {
        while (!awaited.line) {
            if (awaited.process.is_down() || Clock::now() > deadline) {
                lose(bench, awaited,
                     fmt::format("did not call back. It needs `{}` installed (see --remote-layerbench), and "
                                 "must reach this host at {} (see --listen), on any port.",
                                 bench.profile.load.remote_program, bench.profile.load.listen));
            }
            pause_for(5ms);
            Descriptor socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
            if (!socket) continue;
            try {
                Line line{std::move(socket)};
                const Greeting greeting = greeting_in(line.receive(2s).value());
                const auto caller = std::ranges::find(remotes_, greeting.token, &Remote::token);
                if (caller == remotes_.end() || caller->line) continue;
                caller->line = std::move(line);
                caller->greeting = greeting;
            } catch (const std::exception&) {
                continue;  // Not one of ours.
            }
        }
        if (awaited.greeting.protocol != remote_protocol)
            lose(bench, awaited, "is another version of layerbench. Install the same one on both.");
    }
}

unsigned RemoteGenerators::threads(const LoadSpec& load) const {
    unsigned sum = 0;
    std::size_t index = 0;
    for (const Remote& remote : remotes_)
        sum += threads_for(load, remote.greeting, connections_for(load, index++));
    return sum;
}

bool RemoteGenerators::any_on_this_host() const {
    return std::ranges::any_of(remotes_,
                               [](const Remote& remote) { return remote.greeting.boot_id == own_boot_id(); });
}

void RemoteGenerators::aim(const Bench& bench, std::uint16_t port, const loadgen::Workload& workload) {
    std::size_t index = 0;
    for (Remote& remote : remotes_) {
        loadgen::Workload share = workload;
        share.connections = connections_for(bench.profile.load, index++);
        share.threads = remote.threads = threads_for(bench.profile.load, remote.greeting, share.connections);
        tell(bench, remote, {{"workload", to_message(share)}, {"port", port}});
    }
}

void RemoteGenerators::close_connections(const Bench& bench) {
    for (Remote& remote : remotes_) tell(bench, remote, {});
}

RemoteTally RemoteGenerators::run(const Bench& bench, const loadgen::Burst& burst) {
    std::size_t index = 0;
    for (Remote& remote : remotes_) {
        loadgen::Burst share = burst.share(remotes_.size(), index++);
        const bool numbered = !bench.request.sequence_offsets.empty();
        if (numbered)
            share.requests =
                std::min(share.requests,
                         static_cast<std::uint64_t>(most_requests_per_second * seconds(burst.time)) + 1);
        // What a closed connection left unanswered is sent again, under new numbers.
        tell(bench, remote,
             {{"burst", to_message(share)},
              {"sequence", loadgen::reserve_sequence(numbered ? 2 * share.requests : 0)}});
    }

    RemoteTally all;
    std::vector<Remote*> waiting;
    for (Remote& remote : remotes_) waiting.push_back(&remote);
    auto first_start = Clock::time_point::max();
    auto last_end = Clock::time_point::min();
    const auto deadline = Clock::now() + burst.time + bench.profile.load.timeout + 10s;
    const auto has_reported = [&](Remote* remote) {
        std::optional<loadgen::Tally> tally;
        try {
            if (const auto message = remote->line->receive(2ms)) {
                tally = tally_in(*message);
                all.throttled = std::max(all.throttled, Duration{message->at("throttled_ns").as_int64()});
            }
        } catch (const std::exception& error) {
            lose(bench, *remote,
                 fmt::format("was lost in mid-turn ({}), so the load was not what was asked. Check its host, "
                             "and run again.",
                             error.what()));
        }
        if (!tally && Clock::now() > deadline)
            lose(bench, *remote, "gave no report in time. Check its host, and run again.");
        if (!tally) return false;
        // The hosts' clocks are never compared: a generator started as long before its report as it ran.
        last_end = Clock::now();
        first_start = std::min(first_start, last_end - tally->elapsed);
        all.shares.push_back({remote->via, tally->requests, in_ns(tally->elapsed), in_ns(tally->cpu)});
        all.client_bound = all.client_bound || is_saturated(tally->cpu, tally->elapsed,
                                                            std::min(remote->threads, remote->greeting.cpus));
        if (remote->greeting.boot_id == own_boot_id()) all.cpu_on_this_host += tally->cpu;
        all.merged.merge(std::move(*tally));
        return true;
    };
    while (!waiting.empty()) {
        throw_if_interrupted();
        std::erase_if(waiting, has_reported);
    }
    all.merged.elapsed = last_end - first_start;
    return all;
}

void RemoteGenerators::tell(const Bench& bench, Remote& remote, const boost::json::object& order) {
    try {
        remote.line->send(order);
    } catch (const LineBroken& error) {
        lose(bench, remote, fmt::format("was lost ({}). Check its host, and run again.", error.what()));
    }
}

void RemoteGenerators::lose(const Bench& bench, Remote& remote, const std::string& how) {
    remote.process.wait(200ms);  // Its last words may be on their way.
    bench.fail(ProblemCode::generator_failed, {},
               fmt::format("The generator behind `{}` {}", remote.via, how), remote.process.stop());
}

}  // namespace layerbench
