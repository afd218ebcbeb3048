#pragma once

#include <utility>
// Some versions of Asio need <utility> first.
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "reactor.hpp"

namespace layerbench::probe {

struct WatchOptions {
    /// A stall is measured from when a beat was due, so it reads up to this much too short. Each beat
    /// wakes an idle loop, which can take 90 µs in a virtual machine.
    std::chrono::milliseconds beat_period{20};
    /// The least lateness that counts as a stall.
    std::chrono::milliseconds stall_after{10};
};

/// Watches an event loop with a timer, which costs requests nothing. A late beat is a stall, and each
/// beat posts an empty task to sample the dispatch delay. The timer counts as work for the loop, and
/// ends at the first beat after the watch is destroyed. A loop that several threads run needs one watch,
/// and stalls only when all of them are blocked.
class LoopWatch {
public:
    template <typename Executor>
    LoopWatch(const Executor& executor, std::shared_ptr<Reactor> reactor, WatchOptions options = {})
        : alive_{std::make_shared<bool>()} {
        wait(std::make_shared<Beats>(
            Beats{boost::asio::steady_timer{executor}, std::move(reactor), options, alive_}));
    }

private:
    struct Beats {
        boost::asio::steady_timer timer;
        std::shared_ptr<Reactor> reactor;
        WatchOptions options;
        std::weak_ptr<bool> watch;
    };

    static void wait(const std::shared_ptr<Beats>& beats) {
        beats->reactor->beat();
        beats->timer.expires_after(beats->options.beat_period);
        beats->timer.async_wait([beats](boost::system::error_code error) {
            if (error || beats->watch.expired()) return beats->reactor->stop_beating();
            const Emitter& emitter = beats->reactor->emitter();
            const auto late = std::chrono::steady_clock::now() - beats->timer.expiry();
            if (late >= beats->options.stall_after) emitter.waited(late, Source::stalls, EventKind::stall);
            if (emitter.wants(Source::dispatch))
                boost::asio::post(beats->timer.get_executor(), timed(emitter, [beats] {}));
            wait(beats);
        });
    }

    std::shared_ptr<bool> alive_;
};

}  // namespace layerbench::probe

template <template <typename, typename> class Associator, typename Task, typename Default>
struct boost::asio::associator<Associator, layerbench::probe::TimedTask<Task>, Default>
    : Associator<Task, Default> {
    template <typename... Candidate>
    static typename Associator<Task, Default>::type get(const layerbench::probe::TimedTask<Task>& timed,
                                                        const Candidate&... candidate) noexcept {
        return Associator<Task, Default>::get(timed.task, candidate...);
    }
};
