#include "servers/shutdown.hpp"

#include <csignal>

namespace layerbench::servers {
namespace {

sigset_t stop_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

bool signalled_within(std::chrono::nanoseconds time) {
    const sigset_t signals = stop_signals();
    const timespec wait{time.count() / 1'000'000'000, time.count() % 1'000'000'000};
    return ::sigtimedwait(&signals, nullptr, &wait) > 0;
}

}  // namespace

void hold_stop_signals() {
    const sigset_t signals = stop_signals();
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void watch_until_stopped(Roster& roster) {
    while (!signalled_within(roster.end_overdue())) {
    }
}

void drain(Roster& roster, std::chrono::milliseconds limit) {
    const auto deadline = Roster::Clock::now() + limit;
    while (roster.drain() > 0 && Roster::Clock::now() < deadline) {
        if (signalled_within(std::chrono::milliseconds{2})) return;
    }
}

}  // namespace layerbench::servers
