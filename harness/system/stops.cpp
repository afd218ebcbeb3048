#include "harness/system/stops.hpp"

#include <csignal>
#include <thread>

namespace layerbench {
namespace {

constexpr Duration beat_period = 100ms;
constexpr Duration longest_gap = 333ms;
constexpr Duration reach_of_a_beat = 1s;

std::atomic<unsigned> times_continued{0};
std::atomic<unsigned> gaps{0};

/// It grows in a long stop of any kind. A short one shows only by its SIGCONT.
Duration time_away() {
    return *read_clock(CLOCK_BOOTTIME) - Clock::now().time_since_epoch();
}

}  // namespace

void watch_for_stops() {
    struct sigaction action {};
    action.sa_handler = [](int) { ++times_continued; };
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGCONT, &action, nullptr);

    // The thread is born deaf, so that signals go on waking the threads that wait for them.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread{[] {
        for (;;) {
            Clock::beat(reach_of_a_beat);
            const auto asleep_at = Clock::now();
            std::this_thread::sleep_for(beat_period);
            if (Clock::now() - asleep_at > longest_gap) ++gaps;
        }
    }}.detach();
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

StopWitness::StopWitness() : continued_{times_continued}, gaps_{gaps}, away_{time_away()} {}

bool StopWitness::saw_one() const {
    return times_continued != continued_ || time_away() - away_ > 2 * beat_period;
}

bool StopWitness::saw_a_gap() const {
    return gaps != gaps_;
}

}  // namespace layerbench
