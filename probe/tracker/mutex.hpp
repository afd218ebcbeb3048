#pragma once

#include <mutex>

#include "emitter.hpp"

namespace layerbench::probe {

/// A std::mutex that reports each wait for it. Taking it when it is free reads no clock. To wait on
/// a condition with it, use std::condition_variable_any.
class Mutex {
public:
    Mutex() = default;
    explicit Mutex(Emitter emitter) noexcept : emitter_{std::move(emitter)} {}

    void lock() {
        if (!emitter_.wants(Source::locks)) return mutex_.lock();
        if (mutex_.try_lock()) return;
        const Ticks start = emitter_.now_for(Source::locks);
        mutex_.lock();
        emitter_.waited_since(start, Source::locks, EventKind::lock_wait);
    }
    [[nodiscard]] bool try_lock() noexcept { return mutex_.try_lock(); }
    void unlock() noexcept { mutex_.unlock(); }

private:
    std::mutex mutex_;
    Emitter emitter_;
};

}  // namespace layerbench::probe
