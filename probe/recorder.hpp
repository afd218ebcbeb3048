#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "record.hpp"
#include "snapshot.hpp"

namespace layerbench::probe {

struct RecorderOptions {
    std::string name = "requests";
    bool enabled = true;
    /// Records one operation in this many, chosen at random.
    std::uint32_t sample_period = 1;
    /// Lets layerbench read the snapshot, when it was layerbench that started this process.
    bool publish = true;
};

/// Gathers finished contexts, in memory that is fixed at construction. Safe to use from any thread.
/// A server that forks workers makes one in each, after the fork.
class Recorder {
public:
    /// Throws std::invalid_argument if the sample period is zero.
    explicit Recorder(RecorderOptions options = {});
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    ~Recorder();

    /// The run-time switch. Operations in flight finish as they began.
    void set_enabled(bool enabled) noexcept { enabled_.store(enabled, std::memory_order_relaxed); }
    [[nodiscard]] bool enabled() const noexcept { return enabled_.load(std::memory_order_relaxed); }

    /// Everything since construction or the last `reset`.
    [[nodiscard]] Snapshot snapshot() const;
    void reset();

    // For Context.
    [[nodiscard]] bool samples_next() const noexcept { return sample_period_ == 1 || draws(); }
    [[nodiscard]] const Clock& clock() const noexcept { return clock_; }
    void add(const Record& record, Outcome outcome) noexcept;

private:
    struct State;

    [[nodiscard]] bool draws() const noexcept;

    std::atomic<bool> enabled_;
    const std::uint32_t sample_period_;
    const Clock clock_ = Clock::calibrated();
    std::unique_ptr<State> state_;
};

}  // namespace layerbench::probe
