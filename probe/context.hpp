#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <exception>

#include <optional>
#include <span>
#include <string_view>

#include "exceptions.hpp"
#include "recorder.hpp"
#include "scope.hpp"
#include "server_timing.hpp"
#include "trace.hpp"

namespace layerbench::probe {

inline namespace LAYERBENCH_PROBE_MODE {

/// What really happened in one operation. It is timed from construction to `finish` or destruction,
/// and counts as a success unless told otherwise, or destroyed by an exception. Use it from one thread at a
/// time.
///
/// When the probe is off, or the operation is not sampled, counters and notes stay empty. The outcome
/// is always kept, so that a program which reads it behaves the same either way.
class Context {
public:
    /// A context that reports to nobody.
    Context() noexcept {}  // Not defaulted: value-initialisation would then clear the whole record.

    /// `recorder` must outlive the context.
    explicit Context(Recorder& recorder) noexcept {
        // The hints here and below give the switched-off path no jump to take.
        if (compiled_in && recorder.enabled()) [[unlikely]]
            begin(recorder);
    }

    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    ~Context() {
        if (state_ != 0 || Scope::any()) [[unlikely]]
            wind_up();
    }

    /// Marks a failure. Of several in a row the first is kept, as the likely cause of the rest.
    void fail(std::string_view failure_class, std::string_view message = {},
              Origin origin = Origin::here) noexcept {
        if (outcome_ != Outcome::failure) set_trouble(Outcome::failure, failure_class, message, origin);
    }
    /// Marks a failure whose class is the exception's type.
    void fail(const std::exception& error) noexcept { fail_by(error); }
    void fail(const std::exception_ptr& error) noexcept { fail_by(error); }

    /// Marks a lesser answer. After `fail`, and without a cause, it keeps that failure's class and origin.
    void fall_back(std::string_view cause = {}, Origin origin = Origin::here) noexcept {
        state_ |= fell_back;
        if (cause.empty() && outcome_ != Outcome::success) {
            outcome_ = Outcome::fallback;
        } else {
            set_trouble(Outcome::fallback, cause, {}, origin);
        }
    }

    /// True takes back a failure, as after a retry that worked. A fallback stays one.
    void set_succeeded(bool succeeded) noexcept {
        if (!succeeded) {
            fail("");
        } else if (outcome_ == Outcome::failure) {
            outcome_ = (state_ & fell_back) != 0 ? Outcome::fallback : Outcome::success;
        }
    }

    /// True for a fallback too.
    [[nodiscard]] bool succeeded() const noexcept { return outcome_ != Outcome::failure; }
    [[nodiscard]] Outcome outcome() const noexcept { return outcome_; }
    /// The class of the failure or fallback; empty for a success.
    [[nodiscard]] std::string_view cause() const noexcept { return troubled() ? record().cause.view() : ""; }
    [[nodiscard]] std::string_view message() const noexcept {
        return troubled() ? record().message.view() : "";
    }

    /// Whether counters and notes are kept. Ask before building a value that is costly.
    [[nodiscard]] bool recording() const noexcept { return compiled_in && (state_ & records) != 0; }

    void inc(std::string_view counter, std::int64_t by = 1) noexcept {
        if (!recording()) [[likely]]
            return;
        Record::Sizes& sizes = record().sizes;
        if (Counter* slot = slot_for(counter, record().counters, &Counter::name, sizes.counters)) {
            slot->value = wrapping_sum(slot->value, by);
        } else {
            ++sizes.lost_counters;
        }
    }

    /// A later note replaces one with the same key.
    void note(std::string_view key, std::string_view value) noexcept {
        if (!recording()) [[likely]]
            return;
        Record::Sizes& sizes = record().sizes;
        if (Note* slot = slot_for(key, record().notes, &Note::key, sizes.notes)) {
            if (!slot->value.assign(value)) ++sizes.cut_texts;
        } else {
            ++sizes.lost_notes;
        }
    }

    [[nodiscard]] std::span<const Counter> counters() const noexcept {
        if (!recording()) return {};
        return {record().counters.data(), record().sizes.counters};
    }
    [[nodiscard]] std::span<const Note> notes() const noexcept {
        if (!recording()) return {};
        return {record().notes.data(), record().sizes.notes};
    }

    /// The trace that this operation belongs to. The first call allocates, and starts a new one.
    Trace& trace() {
        if ((state_ & has_trace) == 0) trace_ = new Trace;
        state_ |= has_trace;
        return *trace_;
    }
    /// Whether the caller sent a trace, and so expects a report.
    [[nodiscard]] bool continues_trace() const noexcept {
        return (state_ & has_trace) != 0 && trace_->continued();
    }

    /// How the operation stands now, to tell its caller.
    [[nodiscard]] Report report() const {
        Report report{outcome_, std::string{cause()}, std::nullopt};
        if (unfinished()) {
            report.duration = recorder_->clock().between(record().start, recorder_->clock().now());
        }
        return report;
    }

    /// Takes on what an upstream reported: its failure or fallback becomes this operation's, as one
    /// that began upstream, and its time is added to the counter `upstream_us`.
    void adopt(const Report& upstream) noexcept {
        if (upstream.duration) {
            inc("upstream_us", std::chrono::round<std::chrono::microseconds>(*upstream.duration).count());
        }
        if (upstream.outcome == Outcome::failure) {
            fail(upstream.cause, {}, Origin::upstream);
        } else if (upstream.outcome == Outcome::fallback && outcome_ == Outcome::success) {
            fall_back(upstream.cause, Origin::upstream);
        }
    }

    /// Stops the clock and hands the operation to the recorder. Later calls do nothing.
    void finish() noexcept {
        if (!unfinished()) return;
        recorder_->add(record(), outcome_);
        state_ |= handed_in;
    }

private:
    // One word of flags, so that a context that is switched off sets and tests nothing else.
    static constexpr unsigned records = 1;
    static constexpr unsigned handed_in = 2;
    static constexpr unsigned has_trace = 4;
    static constexpr unsigned fell_back = 8;

    [[nodiscard]] bool unfinished() const noexcept { return recording() && (state_ & handed_in) == 0; }

    void begin(Recorder& recorder) noexcept {
        if (!recorder.samples_next()) return;
        recorder_ = &recorder;
        state_ = records;
        record().sizes = {};
        record().exceptions_before = std::uncaught_exceptions();
        record().start = recorder.clock().now();
    }

    [[gnu::noinline]] void wind_up() noexcept {
        if (unfinished() && std::uncaught_exceptions() > record().exceptions_before)
            fail("exception", "it was not caught within the operation");
        finish();
        Scope::forget(this);
        if ((state_ & has_trace) != 0) delete trace_;
    }

    Record& record() noexcept { return *record_.data(); }
    [[nodiscard]] const Record& record() const noexcept { return *record_.data(); }
    [[nodiscard]] bool troubled() const noexcept { return compiled_in && outcome_ != Outcome::success; }

    template <typename Slot, std::size_t Size>
    Slot* slot_for(std::string_view name, std::array<Slot, Size>& slots, Key Slot::*key,
                   std::uint16_t& used) noexcept {
        const std::string_view kept = cut_to(name, Key::capacity);
        if (kept.size() != name.size()) ++record().sizes.cut_texts;
        for (std::size_t i = 0; i < used; ++i) {
            if ((slots[i].*key).view() == kept) return &slots[i];
        }
        if (used == Size) return nullptr;
        Slot& slot = slots[used++];
        (slot.*key).assign(kept);
        if constexpr (std::is_same_v<Slot, Counter>) slot.value = 0;
        return &slot;
    }

    void set_trouble(Outcome outcome, std::string_view cause, std::string_view message,
                     Origin origin) noexcept {
        outcome_ = outcome;
        if (!compiled_in) return;
        // Either text may be a view of the one that it replaces.
        Value new_cause;
        Message new_message;
        if (!new_cause.assign(cause.empty() ? "unspecified" : cause) && recording())
            ++record().sizes.cut_texts;
        new_message.assign(message);
        record().origin = origin;
        record().cause = new_cause;
        record().message = new_message;
    }

    template <typename Error>
    void fail_by(const Error& error) noexcept {
        if (outcome_ == Outcome::failure) return;
        outcome_ = Outcome::failure;
        if (!compiled_in) return;
        record().origin = Origin::here;
        describe(error, record().cause, record().message);
    }

    unsigned state_ = 0;
    Outcome outcome_ = Outcome::success;
    Recorder* recorder_;  ///< Set with `records`.
    Trace* trace_;        ///< Set with `has_trace`, and owned.
    std::array<Record, compiled_in ? 1 : 0> record_;
};

/// The context of the innermost `Scope` on this thread. Without one, a fresh context that reports to
/// nobody, so the result is always safe to use. Do not keep it across a suspension.
inline Context& current() noexcept {
    if (Context* context = Scope::innermost()) return *context;
    thread_local std::optional<Context> idle;
    return idle.emplace();
}

}  // namespace LAYERBENCH_PROBE_MODE
}  // namespace layerbench::probe
