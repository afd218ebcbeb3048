#include "harness/load/remote_generators.hpp"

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

std::string new_token() {
    std::random_device device;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

void answer_call(const Descriptor& listener, RemoteGenerators& generators) {
    Descriptor socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) return;
    try {
        MessageChannel channel{std::move(socket)};
        const Greeting greeting = greeting_in(channel.receive(2s).value());
        for (RemoteGenerator& generator : generators) {
            if (generator.take_call(channel, greeting)) return;
        }
    } catch (const std::exception&) {
        return;  // Not one of ours.
    }
}

}  // namespace

RemoteGenerator::RemoteGenerator(const Setup& setup, std::size_t index, std::uint16_t port)
    : index_{index},
      via_{setup.profile.load.via.at(index)},
      token_{new_token()},
      process_{{.arguments = in_shell(fmt::format("{} {} generate {} {} {}", trimmed(via_),
                                                  shell_quote(setup.profile.load.remote_program),
                                                  setup.profile.load.listen, port, token_)),
                .cpus = setup.cpus.load}} {}

bool RemoteGenerator::take_call(MessageChannel& channel, const Greeting& greeting) {
    if (channel_ || greeting.token != token_) return false;
    channel_ = std::move(channel);
    greeting_ = greeting;
    return true;
}

bool RemoteGenerator::has_called(const LoadSpec& load, Clock::time_point deadline,
                                 const ProblemLog& problems) {
    if (!channel_ && (process_.is_down() || Clock::now() > deadline)) {
        lose(fmt::format(
                 "did not call back. It needs `{}` installed (see --remote-layerbench), and must reach "
                 "this host at {} (see --listen), on any port.",
                 load.remote_program, load.listen),
             problems);
    }
    if (greeting_.protocol != remote_protocol)
        lose("is another version of layerbench. Install the same one on both.", problems);
    return channel_.has_value();
}

void RemoteGenerator::tell(const boost::json::object& order, const ProblemLog& problems) {
    try {
        channel_->send(order);
    } catch (const ChannelBroken& error) {
        lose(fmt::format("was lost ({}). Check its host, and run again.", error.what()), problems);
    }
}

std::optional<RemoteTally> RemoteGenerator::poll_tally(Clock::time_point deadline,
                                                       const ProblemLog& problems) {
    try {
        if (const auto message = channel_->receive(2ms))
            return RemoteTally{tally_in(*message), Duration{message->at("throttled_ns").as_int64()},
                               Clock::now()};
    } catch (const std::exception& error) {
        lose(fmt::format(
                 "was lost in mid-turn ({}), so the load was not what was asked. Check its host, and run "
                 "again.",
                 error.what()),
             problems);
    }
    if (Clock::now() > deadline) lose("gave no report in time. Check its host, and run again.", problems);
    return std::nullopt;
}

unsigned RemoteGenerator::connections(const LoadSpec& load) const {
    return static_cast<unsigned>(loadgen::share_of(load.connections, load.via.size(), index_));
}

unsigned RemoteGenerator::threads(const LoadSpec& load) const {
    return std::clamp(load.load_threads.value_or(cpus()), 1U, connections(load));
}

void RemoteGenerator::lose(const std::string& how, const ProblemLog& problems) {
    process_.wait(200ms);  // The command may still be printing why it failed.
    problems.fail(ProblemCode::generator_failed, {}, fmt::format("The generator behind `{}` {}", via_, how),
                  process_.stop());
}

RemoteGenerators start_remote_generators(const Setup& setup, const ProblemLog& problems) {
    const LoadSpec& load = setup.profile.load;
    const OwnListener listener = listen_at(load.listen);
    RemoteGenerators generators;
    for (std::size_t index = 0; index < load.via.size(); ++index)
        generators.emplace_back(setup, index, listener.port);
    const auto deadline = Clock::now() + call_back_limit;
    for (RemoteGenerator& awaited : generators) {
        while (!awaited.has_called(load, deadline, problems)) {
            pause_for(5ms);
            answer_call(listener.socket, generators);
        }
    }
    return generators;
}

}  // namespace layerbench
