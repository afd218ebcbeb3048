// Runs one command for the harness, and ends its whole tree when the harness lets go, even by
// dying. It is a subreaper, so a daemon that forks twice still stays below it.

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string>

#include "base/descriptor.hpp"
#include "harness/system/procfs.hpp"
#include "harness/system/supervisor_protocol.hpp"

namespace layerbench::supervisor {
namespace {

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe");
        out = Descriptor{ends[0]};
        in = Descriptor{ends[1]};
    }

    Descriptor out;
    Descriptor in;
};

void tell(Tag tag, const std::string& text = {}) {
    const std::string packet = static_cast<char>(tag) + text;
    ::send(channel, packet.data(), packet.size(), MSG_NOSIGNAL);
}

void pin_to(char* list) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (char* item = std::strtok(list, ","); item != nullptr; item = std::strtok(nullptr, ",")) {
        CPU_SET(std::atoi(item), &cpus);
    }
    if (CPU_COUNT(&cpus) > 0 && ::sched_setaffinity(0, sizeof cpus, &cpus) != 0) throw_errno("choosing CPUs");
}

void enter_own_network() {
    if (::unshare(CLONE_NEWNET) != 0) throw_errno("making a network namespace");
    const Descriptor socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"};
    ifreq loopback{};
    std::memcpy(loopback.ifr_name, "lo", 2);
    loopback.ifr_flags = IFF_UP;
    if (::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0) throw_errno("bringing its loopback up");
}

void adopt_environment() {
    std::vector<std::string> settings;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (std::string_view{*entry}.starts_with(environment_prefix)) settings.emplace_back(*entry);
    }
    for (const std::string& setting : settings) {
        const std::string name = setting.substr(0, setting.find('='));
        ::unsetenv(name.c_str());
        ::setenv(name.substr(std::strlen(environment_prefix)).c_str(), &setting[name.size() + 1], 1);
    }
}

[[noreturn]] void become_command(char** arguments, const Pipe& input, const Pipe& output) {
    try {
        ::dup2(input.out.get(), STDIN_FILENO);
        ::dup2(output.in.get(), STDOUT_FILENO);
        ::dup2(output.in.get(), STDERR_FILENO);
        ::close(channel);
        ::setpgid(0, 0);  // A script's `kill 0` must not reach the supervisor.
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigset_t none;
        sigemptyset(&none);
        ::sigprocmask(SIG_SETMASK, &none, nullptr);
        pin_to(arguments[2]);
        if (::chdir(arguments[3]) != 0) throw_errno(std::string{"cannot enter "} + arguments[3]);
        ::unsetenv(release_variable);
        adopt_environment();
        ::execvp(arguments[4], &arguments[4]);
        throw_errno(std::string{"cannot run "} + arguments[4]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    ::_exit(127);
}

class Supervisor {
public:
    explicit Supervisor(char** arguments) {
        ::prctl(PR_SET_CHILD_SUBREAPER, 1);
        if (std::getenv(network_variable) != nullptr) enter_own_network();
        sigset_t signals;
        sigemptyset(&signals);
        for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
        ::sigprocmask(SIG_BLOCK, &signals, nullptr);
        signals_ = Descriptor{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"};
        ::fcntl(output_.out.get(), F_SETFL, O_NONBLOCK);
        ::fcntl(output_.out.get(), F_SETPIPE_SZ, 1 << 20);
        command_ = ::fork();
        if (command_ < 0) throw_errno("fork");
        if (command_ == 0) become_command(arguments, input_, output_);
    }

    void watch() {
        while (!is_let_go_) step(channel, -1);
    }

    /// The command may be in the middle of starting what is to be released. So it is left to finish, and this
    /// is tried until it has ended.
    void release(const char* script) {
        const auto deadline = Clock::now() + 60s;
        for (bool is_done = false; !is_done && Clock::now() < deadline;) {
            const bool had_ended = command_ == 0;
            releaser_ = ::fork();
            if (releaser_ == 0) {
                ::close(channel);
                ::dup2(STDOUT_FILENO, STDERR_FILENO);
                ::execl("/bin/sh", "sh", "-c", script, nullptr);
                ::_exit(127);
            }
            while (releaser_ > 0 && Clock::now() < deadline) step(-1, 20);
            for (const auto until = Clock::now() + 300ms; command_ != 0 && Clock::now() < until;)
                step(-1, 20);
            is_done = had_ended || (command_ == 0 && has_released_);
        }
    }

    void end_tree(Duration grace) {
        signal_tree(SIGTERM);
        signal_tree(SIGCONT);
        const auto deadline = Clock::now() + grace;
        while (!empty_) {
            if (Clock::now() >= deadline) signal_tree(SIGKILL);
            step(-1, 20);
        }
        while (read_output()) {
        }
        tell(Tag::output, tail());
    }

private:
    void step(int harness, int timeout_ms) {
        // Reading at most every 2 ms keeps a server that logs each request from waking us as often.
        const bool resting = Clock::now() < next_read_;
        std::array<pollfd, 3> events{{{harness, POLLIN, 0},
                                      {signals_.get(), POLLIN, 0},
                                      {resting ? -1 : output_.out.get(), POLLIN, 0}}};
        ::poll(events.data(), events.size(), resting ? 2 : timeout_ms);
        if (events[0].revents != 0) is_let_go_ = true;
        if (events[2].revents != 0 && !read_output()) next_read_ = Clock::now() + 2ms;
        for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
            if (signal.ssi_signo != SIGCHLD) is_let_go_ = true;
        }
        reap();
    }

    void reap() {
        int status = 0;
        pid_t ended = 0;
        while ((ended = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
            if (ended == command_) {
                tell(Tag::exited, std::to_string(status));
                command_ = 0;
            } else if (ended == releaser_) {
                has_released_ = status == 0;
                releaser_ = 0;
            }
        }
        if (ended < 0 && !std::exchange(empty_, true)) tell(Tag::empty);
    }

    /// Returns whether there may be more.
    bool read_output() {
        std::array<char, 65'536> buffer;
        const ssize_t count = ::read(output_.out.get(), buffer.data(), buffer.size());
        if (count > 0) log_.append(buffer.data(), count);
        if (log_.size() > 8 * output_kept) log_.erase(0, log_.size() - 2 * output_kept);
        return count == std::ssize(buffer);
    }

    // Whole lines only, so that no part of a secret escapes redaction.
    [[nodiscard]] std::string tail() const {
        if (log_.size() <= output_kept) return log_;
        const std::size_t line_end = log_.find('\n', log_.size() - output_kept);
        return line_end == std::string::npos ? std::string{} : log_.substr(line_end + 1);
    }

    static void signal_tree(int signal) {
        for (const pid_t process : descendants_of(::getpid())) ::kill(process, signal);
    }

    Pipe input_;  ///< Held open and never written: some servers run until their input ends.
    Pipe output_;
    Descriptor signals_;
    pid_t command_ = 0;  ///< Zero once it has ended, as is the next.
    pid_t releaser_ = 0;
    bool has_released_ = false;
    std::string log_;
    Clock::time_point next_read_;
    bool is_let_go_ = false;
    bool empty_ = false;
};

}  // namespace
}  // namespace layerbench::supervisor

int main(int argc, char** argv) {
    try {
        if (argc < 5) throw std::invalid_argument{"this program is for layerbench's own use"};
        layerbench::supervisor::Supervisor supervisor{argv};
        supervisor.watch();
        if (const char* script = std::getenv(layerbench::supervisor::release_variable))
            supervisor.release(script);
        supervisor.end_tree(std::chrono::milliseconds{std::atoi(argv[1])});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "supervisor: %s\n", error.what());
        return 1;
    }
}
