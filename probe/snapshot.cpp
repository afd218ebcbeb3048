#include "snapshot.hpp"

#include <stdexcept>

namespace layerbench::probe {

Overflow& Overflow::operator+=(const Overflow& other) noexcept {
    return *this = {counters + other.counters, notes + other.notes, causes + other.causes,
                    cut_texts + other.cut_texts};
}

Overflow& Overflow::operator-=(const Overflow& other) noexcept {
    return *this = {counters - other.counters, notes - other.notes, causes - other.causes,
                    cut_texts - other.cut_texts};
}

Cause& Cause::operator+=(const Cause& other) {
    counts += other.counts;
    if (example.empty()) example = other.example;
    return *this;
}

std::optional<double> Snapshot::share(Outcome outcome) const {
    if (count() == 0) return std::nullopt;
    return static_cast<double>(durations[outcome].count) / static_cast<double>(count());
}

void Snapshot::merge(const Snapshot& other) {
    if (count() == 0) sample_period = other.sample_period;
    if (other.count() != 0 && sample_period != other.sample_period) {
        throw std::invalid_argument{"probe: snapshots with different sample periods cannot be merged"};
    }
    if (name.empty()) name = other.name;
    durations += other.durations;
    from_upstream += other.from_upstream;
    overflow += other.overflow;
    resources += other.resources;
    for (const auto& [key, cause] : other.causes) causes[key] += cause;
    for (const auto& [key, sums] : other.counters) counters[key] += sums;
    for (const auto& [key, summary] : other.notes) {
        notes[key].other += summary.other;
        for (const auto& [value, counts] : summary.values) notes[key].values[value] += counts;
    }
}

Snapshot Snapshot::since(const Snapshot& earlier) const {
    for (const Outcome outcome : all_outcomes) {
        if (!durations[outcome].has_grown_from(earlier.durations[outcome])) {
            throw std::invalid_argument{
                "probe: the recorder was reset or replaced between the two snapshots"};
        }
    }
    Snapshot rest = *this;
    rest.durations -= earlier.durations;
    rest.from_upstream -= earlier.from_upstream;
    rest.overflow -= earlier.overflow;
    rest.resources -= earlier.resources;
    for (const auto& [key, sums] : earlier.counters) rest.counters[key] -= sums;
    for (const auto& [key, cause] : earlier.causes) {
        if ((rest.causes[key].counts -= cause.counts).total() == 0) rest.causes.erase(key);
    }
    for (const auto& [key, summary] : earlier.notes) {
        NoteSummary& left = rest.notes[key];
        left.other -= summary.other;
        for (const auto& [value, counts] : summary.values) {
            if ((left.values[value] -= counts).total() == 0) left.values.erase(value);
        }
        if (left == NoteSummary{}) rest.notes.erase(key);
    }
    return rest;
}

}  // namespace layerbench::probe
