#include "totals.hpp"

namespace layerbench::probe {

void Totals::add(const Record& record, Outcome outcome, std::chrono::nanoseconds duration) noexcept {
    durations_[outcome].add(duration);
    if (outcome != Outcome::success || (record.sizes.counters | record.sizes.notes) != 0 ||
        record.sizes.cut_texts != 0)
        add_details(record, outcome);
}

// Out of line, so that a plain success pays for none of it.
[[gnu::noinline]] void Totals::add_details(const Record& record, Outcome outcome) noexcept {
    overflow_.counters += record.sizes.lost_counters;
    overflow_.notes += record.sizes.lost_notes;
    overflow_.cut_texts += record.sizes.cut_texts;

    for (const Counter& counter : std::span{record.counters.data(), record.sizes.counters}) {
        if (auto* sums = counters_.find_or_add(counter.name)) {
            (*sums)[outcome] += Sum{counter.value};
        } else {
            ++overflow_.counters;
        }
    }
    for (const Note& note : std::span{record.notes.data(), record.sizes.notes}) {
        if (NoteTotals* totals = notes_.find_or_add(note.key)) {
            Counts* counts = totals->values.find_or_add(note.value);
            ++(counts != nullptr ? *counts : totals->other)[outcome];
        } else {
            ++overflow_.notes;
        }
    }

    if (outcome == Outcome::success) return;
    if (record.origin == Origin::upstream) ++from_upstream_[outcome];
    if (CauseTotals* cause = causes_.find_or_add(record.cause)) {
        ++cause->counts[outcome];
        if (cause->example.view().empty()) cause->example = record.message;
    } else {
        ++overflow_.causes;
    }
}

void Totals::add_to(Snapshot& snapshot) const {
    for (const Outcome outcome : all_outcomes) snapshot.durations[outcome] += durations_[outcome].durations();
    snapshot.from_upstream += from_upstream_;
    snapshot.overflow += overflow_;
    for (const auto& [name, cause] : causes_.rows()) {
        snapshot.causes[valid_utf8(name.view())] += Cause{cause.counts, valid_utf8(cause.example.view())};
    }
    for (const auto& [name, sums] : counters_.rows()) snapshot.counters[valid_utf8(name.view())] += sums;
    for (const auto& [key, totals] : notes_.rows()) {
        NoteSummary& summary = snapshot.notes[valid_utf8(key.view())];
        summary.other += totals.other;
        for (const auto& [value, counts] : totals.values.rows())
            summary.values[valid_utf8(value.view())] += counts;
    }
}

}  // namespace layerbench::probe
