#include "harness/system/interrupt.hpp"

#include <csignal>
#include <thread>

namespace layerbench {
namespace {

std::atomic<bool> interrupted{false};
std::atomic<int> received{0};

void on_signal(int signal) {
    received = signal;
    interrupted = true;
}

}  // namespace

void catch_interrupts() {
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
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
    if (interrupted) throw Interrupted{received};
}

void pause_for(Duration time) {
    for (const auto until = Clock::now() + time; Clock::now() < until;) {
        throw_if_interrupted();
        std::this_thread::sleep_for(std::min<Duration>(until - Clock::now(), 50ms));
    }
}

}  // namespace layerbench
