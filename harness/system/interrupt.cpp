#include "harness/system/interrupt.hpp"

#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <thread>

namespace layerbench {
namespace {

std::atomic<bool> interrupted{false};
std::atomic<int> received{0};

std::atomic<Clock::time_point> first_received_at{};
std::atomic<Clock::time_point> alarm_at{};

/// `timeout` signals a process and then its group. That is one request to stop, and not two.
constexpr Duration echo_time = 200ms;

void on_signal(int signal) {
    const Clock::time_point now = Clock::now();
    if (Clock::time_point first{}; !first_received_at.compare_exchange_strong(first, now)) {
        if (now - first < echo_time) return;
        std::signal(signal, SIG_DFL);
        std::raise(signal);
    }
    received = signal;
    interrupted = true;
}

struct OutOfTime {};

/// While it lives, raises the flag at a deadline.
class Alarm {
public:
    explicit Alarm(Clock::time_point deadline) {
        struct sigaction action {};
        action.sa_handler = [](int) { ring_if_due(); };
        action.sa_flags = SA_RESTART;
        ::sigaction(SIGALRM, &action, nullptr);
        alarm_at = deadline;
        ring_if_due();
    }
    Alarm(Alarm&&) = delete;
    ~Alarm() {
        set(0s);
        interrupted = false;
        if (received != 0) interrupted = true;
    }

private:
    /// The kernel's timer runs on while the harness is stopped, and so may be early.
    static void ring_if_due() {
        const Duration left = alarm_at.load() - Clock::now();
        if (left >= 1us) return set(left);
        interrupted = true;
    }

    static void set(Duration time) {
        const itimerval timer{.it_value = {time / 1s, time % 1s / 1us}};
        ::setitimer(ITIMER_REAL, &timer, nullptr);
    }
};

}  // namespace

void catch_interrupts() {
    struct sigaction action {};
    action.sa_handler = on_signal;
    for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP}) {
        struct sigaction old {};
        ::sigaction(signal, nullptr, &old);
        if (signal != SIGHUP || old.sa_handler != SIG_IGN) ::sigaction(signal, &action, nullptr);  // nohup
    }
    // A file size limit or a closed pipe is then a failed write, like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGPIPE, SIG_IGN);
}

const std::atomic<bool>& interrupt_flag() {
    return interrupted;
}

void throw_if_interrupted() {
    if (received != 0) throw Interrupted{received};
    if (interrupted) throw OutOfTime{};
}

bool run_until(Clock::time_point deadline, const std::function<void()>& work) {
    if (Clock::now() >= deadline) return false;
    const Alarm alarm{deadline};
    try {
        work();
        return true;
    } catch (const OutOfTime&) {
        return false;
    }
}

void postpone_deadline(Duration time) {
    alarm_at = alarm_at.load() + time;
}

void pause_for(Duration time) {
    for (const auto until = Clock::now() + time; Clock::now() < until;) {
        throw_if_interrupted();
        std::this_thread::sleep_for(std::min<Duration>(until - Clock::now(), 50ms));
    }
}

}  // namespace layerbench
