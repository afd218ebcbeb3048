#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>

#include "emitter.hpp"

namespace layerbench::probe {

/// The counters of one event-loop thread, which the tracker samples. Safe to use from any thread.
class alignas(64) Reactor {
public:
    /// `cpu_clock` is that of the thread.
    Reactor(Emitter emitter, std::optional<clockid_t> cpu_clock) noexcept
        : emitter_{std::move(emitter)}, cpu_clock_{cpu_clock} {}

    void connection_opened() noexcept { opened_.fetch_add(1, std::memory_order_relaxed); }
    void connection_closed() noexcept { closed_.fetch_add(1, std::memory_order_release); }
    void request_served() noexcept { requests_.fetch_add(1, std::memory_order_relaxed); }

    /// Tells that the loop has just run a timer. How long ago that was shows a stall that never ends.
    void beat() noexcept { last_beat_.store(emitter_.now_for(Source::stalls), std::memory_order_relaxed); }

    /// Tells that no more beats are due.
    void stop_beating() noexcept { last_beat_.store(0, std::memory_order_relaxed); }

    [[nodiscard]] const Emitter& emitter() const noexcept { return emitter_; }

private:
    friend class Sampler;

    std::atomic<std::uint64_t> requests_{0};
    std::atomic<std::uint64_t> opened_{0};
    std::atomic<std::uint64_t> closed_{0};
    std::atomic<Ticks> last_beat_{0};
    Emitter emitter_;
    std::optional<clockid_t> cpu_clock_;
};

}  // namespace layerbench::probe
