#include "harness/system/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/text.hpp"
#include "harness/system/cpus.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/supervisor_protocol.hpp"

namespace layerbench {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& text : strings) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

pid_t spawn_supervisor(const Launch& launch, const Descriptor& channel) {
    std::vector<std::string> arguments{
        helper_file("supervisor"), std::to_string(launch.grace / 1ms),
        fmt::to_string(fmt::join(launch.cpus.empty() ? allowed_cpus() : launch.cpus, ",")), launch.folder};
    arguments.insert(arguments.end(), launch.arguments.begin(), launch.arguments.end());
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    for (const auto& [name, value] : launch.environment) {
        environment.push_back(fmt::format("{}{}={}", supervisor::environment_prefix, name, value));
    }
    if (launch.has_own_network) environment.push_back(std::string{supervisor::network_variable} + "=1");
    if (!launch.release.empty())
        environment.push_back(fmt::format("{}={}", supervisor::release_variable, launch.release));

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, channel.get(), supervisor::channel);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    // In its own session, a signal to the harness's process group leaves it alive to clean up.
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    ::posix_spawnattr_setsigdefault(&attributes, &all);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    pid_t supervisor = 0;
    const int error = ::posix_spawn(&supervisor, arguments[0].c_str(), &actions, &attributes,
                                    pointers_to(arguments).data(), pointers_to(environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
    if (error != 0) throw std::system_error{error, std::generic_category(), "cannot run " + arguments[0]};
    return supervisor;
}

}  // namespace

std::vector<std::string> in_shell(const std::string& command) {
    return {"/bin/sh", "-c", command};
}

Process::Process(const Launch& launch) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("socketpair");
    channel_ = Descriptor{ends[0]};
    supervisor_ = spawn_supervisor(launch, Descriptor{ends[1]});
}

Process::~Process() {
    stop();
}

std::optional<int> Process::wait(Duration limit) {
    const auto deadline = Clock::now() + limit;
    while (!status_ && channel_) {
        const auto left = std::clamp<Duration>(deadline - Clock::now(), 0ms, 50ms);
        if (!receive(static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count())) &&
            left == 0ms)
            break;
    }
    return status_;
}

int Process::wait_for_end() {
    while (!wait(50ms)) throw_if_interrupted();
    return *status_;
}

bool Process::is_down() {
    while (channel_ && receive(0)) {
    }
    return empty_ || status_.value_or(0) != 0;
}

const std::string& Process::stop() {
    if (channel_) ::shutdown(channel_.get(), SHUT_WR);
    while (channel_) receive(-1);
    return output_;
}

/// Returns whether anything came.
bool Process::receive(int timeout_ms) {
    pollfd wanted{channel_.get(), POLLIN, 0};
    if (::poll(&wanted, 1, timeout_ms) <= 0) return false;
    std::array<char, supervisor::output_kept + 2> packet{};
    const ssize_t size = ::recv(channel_.get(), packet.data(), packet.size() - 1, 0);
    if (size <= 0) {
        int status = 0;
        while (::waitpid(supervisor_, &status, 0) < 0 && errno == EINTR) {
        }
        status_ = status_.value_or(status);  // Only a supervisor that failed goes without a word.
        empty_ = true;
        channel_ = {};
        return true;
    }
    switch (static_cast<supervisor::Tag>(packet[0])) {
        case supervisor::Tag::exited: status_ = std::atoi(&packet[1]); break;
        case supervisor::Tag::empty: empty_ = true; break;
        case supervisor::Tag::output: output_.assign(&packet[1], size - 1); break;
    }
    return true;
}

Finished run(const Launch& launch) {
    Process process{launch};
    const int status = process.wait_for_end();
    return {status, process.stop()};
}

Captured capture(Launch launch) {
    const MemoryFile output{""};
    launch.arguments.insert(launch.arguments.begin(), {"/bin/sh", "-c", R"(exec "$@" >"$0")", output.path()});
    const Finished finished = run(launch);
    return {finished.status == 0, try_read(output.path()).value_or(""),
            std::string{trimmed(finished.output)}};
}

std::string describe_status(int status) {
    // A shell reports its command's death as 128 plus the signal.
    const int code = WEXITSTATUS(status);
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : code > 128 && code < 160 ? code - 128 : 0;
    if (signal == 0) return fmt::format("exited with status {}", code);
    return fmt::format("was killed by signal {} ({})", signal, ::strsignal(signal));
}

}  // namespace layerbench
