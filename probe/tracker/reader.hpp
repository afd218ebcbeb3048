#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "digest.hpp"
#include "tracker.hpp"

namespace layerbench::probe {

/// What has been registered with a tracker. It is replaced whole, so the reader uses it unlocked.
/// Callbacks are held by pointer, since even copying one would run the user's code under the lock.
struct Setup {
    template <typename Signature>
    using Callback = std::shared_ptr<std::function<Signature>>;

    std::vector<std::string> names{"other"};
    std::map<std::string, std::shared_ptr<Reactor>> reactors;
    std::vector<std::pair<std::string, Callback<double()>>> gauges;
    std::vector<Callback<void(const Observation&)>> on_event;
    std::vector<Callback<void(const Telemetry&)>> on_sample;
    std::vector<Callback<void(std::exception_ptr)>> on_error;
};

/// A tracker's thread, and the state through which other threads steer it.
class Reader {
public:
    explicit Reader(const TrackerOptions& options);

    /// The thread's whole life: returns once cancelled.
    void run();

    void set_running(bool running);
    void cancel();
    void flush(bool and_reset);
    void configure(const std::function<void(Setup&)>& change);
    [[nodiscard]] std::shared_ptr<const Telemetry> latest() const;
    [[nodiscard]] Accounts accounts() const;

    const std::shared_ptr<Intake> intake;

private:
    struct Errand {
        bool flush = false;
        bool reset = false;
        bool sample_due = false;
    };

    void do_errand(const Errand& errand);
    void deliver(const Setup& setup);
    [[nodiscard]] Telemetry sample(const Setup& setup) const;
    [[nodiscard]] std::shared_ptr<const Setup> setup() const;

    const TrackerOptions options_;

    // The thread's own.
    Digest digest_;
    std::vector<Event> batch_;
    std::uint64_t abandoned_ = 0;  ///< Taken from the channel, and then cut off by cancellation.

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::shared_ptr<const Setup> setup_ = std::make_shared<Setup>();
    std::shared_ptr<const Telemetry> latest_ = std::make_shared<Telemetry>();
    std::thread::id thread_;
    bool running_ = false;
    std::atomic<bool> cancelled_{false};
    bool ended_ = false;
    bool reset_asked_ = false;
    std::uint64_t flushes_asked_ = 0;
    std::uint64_t flushes_done_ = 0;
};

}  // namespace layerbench::probe
