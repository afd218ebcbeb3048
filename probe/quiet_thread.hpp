#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace layerbench::probe {

/// Starts a thread that takes none of the host program's signals.
template <typename Work>
std::thread quiet_thread(Work work) {
    struct Blocked {
        Blocked() {
            sigset_t all;
            sigfillset(&all);
            ::pthread_sigmask(SIG_SETMASK, &all, &before);
        }
        ~Blocked() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const blocked;
    return std::thread{std::move(work)};
}

}  // namespace layerbench::probe
