#include "digest.hpp"

namespace layerbench::probe {

bool Digest::admits(const Event& event, std::size_t labels, Ticks now) {
    const bool is_wait = event.kind <= EventKind::dispatch_delay;
    const bool sound = event.kind <= EventKind::custom && event.label < labels && event.at != 0 &&
                       clock_.between(now, event.at) < std::chrono::seconds{1} &&
                       (!is_wait || event.value <= event.at);
    if (!sound) ++unpaired_.malformed;
    return sound;
}

std::optional<std::chrono::nanoseconds> Digest::add(const Event& event) {
    if (event.kind == EventKind::custom) {
        EventTotals& totals = events_[event.label];
        totals = {totals.count + 1, totals.sum + event.value};
        return std::nullopt;
    }
    const bool is_operation = event.kind >= EventKind::operation_start;
    const std::optional<Ticks> ticks = is_operation ? pairs_.add(event, unpaired_) : event.value;
    if (!ticks) return std::nullopt;

    const auto duration = clock_.length(*ticks);
    tallies_[is_operation ? EventKind::operation_end : event.kind][event.label].add(duration);
    if (event.kind == EventKind::dispatch_delay)
        starved_[event.label] += duration >= options_.starved_after ? 1 : 0;
    return duration;
}

void Digest::expire(Ticks now) {
    const auto ago = [&](std::chrono::nanoseconds time) {
        return now - std::min(now, clock_.ticks_in(time));
    };
    // A start is sent before its end, so it can be at most one reading behind.
    pairs_.expire(ago(options_.stale_after),
                  ago(std::min<std::chrono::nanoseconds>(options_.stale_after, std::chrono::seconds{1})),
                  unpaired_);
}

void Digest::clear() {
    pairs_.clear();
    tallies_.clear();
    starved_.clear();
    events_.clear();
    unpaired_ = {};
}

void Digest::report(const std::vector<std::string>& names, Telemetry& telemetry) const {
    for (const auto& [kind, tallies] : tallies_) {
        auto& figures = kind == EventKind::stall            ? telemetry.stalls
                        : kind == EventKind::lock_wait      ? telemetry.lock_waits
                        : kind == EventKind::dispatch_delay ? telemetry.dispatch_delays
                                                            : telemetry.operations;
        for (const auto& [label, tally] : tallies) figures[names[label]] = tally.durations();
    }
    for (const auto& [label, count] : starved_) telemetry.starved[names[label]] = count;
    for (const auto& [label, totals] : events_) telemetry.events[names[label]] = totals;
    telemetry.unpaired = unpaired_;
}

}  // namespace layerbench::probe
