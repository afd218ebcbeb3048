#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "channel.hpp"
#include "sources.hpp"

namespace layerbench::probe {

/// The part of a tracker that producers touch. It lives for as long as any of them does.
struct Intake {
    Intake(std::size_t lanes, std::size_t capacity) : channel{lanes, capacity} {}

    std::atomic<Sources> active{Sources{}};  ///< Empty while the tracker is stopped.
    const Clock clock = Clock::calibrated();
    Channel channel;
    alignas(64) std::atomic<std::uint64_t> allocations{0};
    std::atomic<std::uint64_t> allocated_bytes{0};
};

enum class Emitted : std::uint8_t { off, queued, dropped };

/// Sends events under one name. No call blocks, allocates, formats or does I/O. It may be used from
/// any thread, and may outlive its tracker. One that is default-constructed is always off.
class Emitter {
public:
    Emitter() = default;
    Emitter(std::shared_ptr<Intake> intake, std::uint32_t label) noexcept
        : intake_{std::move(intake)}, label_{label} {}

    [[nodiscard]] bool wants(Source source) const noexcept {
        return intake_ && intake_->active.load(std::memory_order_relaxed).has(source);
    }

    /// The start and the end of an operation, paired by `id`. They may come from different threads.
    Emitted start(std::uint64_t id) const noexcept {
        return mark(Source::operations, EventKind::operation_start, id);
    }
    Emitted end(std::uint64_t id) const noexcept {
        return mark(Source::operations, EventKind::operation_end, id);
    }

    /// An event of the user's own. They are counted, and their values summed.
    Emitted record(std::uint64_t value = 1) const noexcept {
        return mark(Source::custom, EventKind::custom, value);
    }

    /// For an allocator or an operator new to call.
    void count_allocation(std::size_t bytes) const noexcept {
        if (!wants(Source::heap)) return;
        intake_->allocations.fetch_add(1, std::memory_order_relaxed);
        intake_->allocated_bytes.fetch_add(bytes, std::memory_order_relaxed);
    }

    /// The clock's reading, for `waited_since`; zero when the source is off.
    [[nodiscard]] Ticks now_for(Source source) const noexcept {
        return wants(source) ? intake_->clock.now() : 0;
    }

    /// An event whose value is the time since `start`, a reading from `now_for`.
    Emitted waited_since(Ticks start, Source source, EventKind kind) const noexcept {
        const Ticks now = start == 0 ? 0 : now_for(source);
        return now == 0 ? Emitted::off : push({now, now > start ? now - start : 0, label_, kind});
    }

    /// An event whose value is a time that the caller has measured.
    Emitted waited(std::chrono::nanoseconds time, Source source, EventKind kind) const noexcept {
        return wants(source) ? mark(source, kind, intake_->clock.ticks_in(time)) : Emitted::off;
    }

    /// An event exactly as given, as from the source `custom`. The reader counts one that is malformed.
    Emitted emit(const Event& event) const noexcept {
        return wants(Source::custom) ? push(event) : Emitted::off;
    }
    [[nodiscard]] std::uint32_t label() const noexcept { return label_; }

private:
    Emitted mark(Source source, EventKind kind, std::uint64_t value) const noexcept {
        return wants(source) ? push({intake_->clock.now(), value, label_, kind}) : Emitted::off;
    }
    Emitted push(const Event& event) const noexcept {
        return intake_->channel.push(event) ? Emitted::queued : Emitted::dropped;
    }

    std::shared_ptr<Intake> intake_;
    std::uint32_t label_ = 0;
};

/// Emits a start now, and the end at `end` or destruction. The emitter must outlive it.
class Operation {
public:
    Operation(const Emitter& emitter, std::uint64_t id) noexcept
        : emitter_{emitter.start(id) == Emitted::queued ? &emitter : nullptr}, id_{id} {}
    Operation(const Operation&) = delete;
    Operation& operator=(const Operation&) = delete;
    ~Operation() { end(); }

    void end() noexcept {
        if (emitter_ != nullptr) std::exchange(emitter_, nullptr)->end(id_);
    }

private:
    const Emitter* emitter_;
    std::uint64_t id_;
};

/// A task that reports how long it waited between being made and being run.
template <typename Task>
struct TimedTask {
    const Emitter* emitter;
    Ticks made_at;
    Task task;

    template <typename... Arguments>
    decltype(auto) operator()(Arguments&&... arguments) {
        emitter->waited_since(made_at, Source::dispatch, EventKind::dispatch_delay);
        return std::move(task)(std::forward<Arguments>(arguments)...);
    }
};

/// As in `asio::post(pool, timed(emitter, work))`. The emitter must outlive the task.
template <typename Task>
TimedTask<Task> timed(const Emitter& emitter, Task task) {
    return {&emitter, emitter.now_for(Source::dispatch), std::move(task)};
}

}  // namespace layerbench::probe
