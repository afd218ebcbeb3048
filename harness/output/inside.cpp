#include "harness/output/inside.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "harness/analysis/inside.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

using probe::Outcome;
using Tallies = probe::ByOutcome<std::uint64_t>;

constexpr std::size_t notes_shown = 6;

double real(std::uint64_t count) {
    return static_cast<double>(count);
}

/// Only outcomes that occurred get a cell, and so a column.
Row outcome_row(const probe::Snapshot& snapshot, const std::string& title,
                const std::function<std::string(Outcome)>& cell) {
    Row row{probe::printable(title)};
    for (const Outcome outcome : probe::all_outcomes) {
        if (snapshot.durations[outcome].count != 0) row.push_back(cell(outcome));
    }
    return row;
}

Row share_row(const probe::Snapshot& snapshot, const std::string& title, const Tallies& counts) {
    return outcome_row(snapshot, title, [&](Outcome outcome) {
        return format_share(real(counts[outcome]) / real(snapshot.durations[outcome].count));
    });
}

/// Those whose frequency differs most between outcomes come first. One that all share says nothing.
std::vector<Row> note_rows(const probe::Snapshot& snapshot) {
    std::multimap<double, Row, std::greater<>> by_gap;
    for (const auto& [key, note] : snapshot.notes) {
        for (const auto& [value, counts] : note.values) {
            std::vector<double> shares;
            for (const Outcome outcome : probe::all_outcomes) {
                if (const std::uint64_t all = snapshot.durations[outcome].count; all != 0)
                    shares.push_back(real(counts[outcome]) / real(all));
            }
            const double gap = std::ranges::max(shares) - std::ranges::min(shares);
            if (gap >= 0.05)
                by_gap.emplace(gap, share_row(snapshot,
                                              "note " + key + " = " + value +
                                                  (note.other.total() == 0 ? "" : " (at least)"),
                                              counts));
        }
    }
    std::vector<Row> rows;
    for (auto each = by_gap.begin(); each != by_gap.end() && rows.size() < notes_shown; ++each)
        rows.push_back(each->second);
    return rows;
}

std::string describe_probe(const ProbeReading& reading, const std::string& title, bool name_recorder) {
    const probe::Snapshot& snapshot = reading.snapshot;
    std::string text =
        "Inside " + (reading.dependency.empty() ? title : "its dependency " + reading.dependency);
    if (name_recorder) text += " (" + probe::printable(snapshot.name) + ")";
    if (snapshot.count() == 0) return text + ": no operation was recorded.\n";
    text += ": " + format_count(real(snapshot.count())) + " operations";
    if (snapshot.sample_period != 1) text += fmt::format(", sampled 1 in {}", snapshot.sample_period);

    if (snapshot.count() == snapshot.successes()) {
        text +=
            fmt::format(", all successes; p50 {}, p99 {}.\n", format_time(*snapshot.overall().percentile(50)),
                        format_time(*snapshot.overall().percentile(99)));
    } else {
        text += ".\n" + format_table(outcome_rows(snapshot), "lrrr");
        if (snapshot.fallbacks() != 0 && snapshot.successes() != 0) {
            text += fmt::format("A fallback takes {:.2f} times as long as a success, at the median.\n",
                                *snapshot.durations.fallback.percentile(50) /
                                    std::max(1.0, *snapshot.durations.success.percentile(50)));
        }
    }
    if (const probe::Overflow& lost = snapshot.overflow; lost.total() != 0) {
        text += fmt::format(
            "The probe had no room for {} counter updates, {} notes and {} causes, and cut {} texts.\n",
            lost.counters, lost.notes, lost.causes, lost.cut_texts);
    }
    return text;
}

std::string describe_waits(const Waits& waits) {
    if (waits.count == 0 || !waits.longest_ns) return "none";
    return fmt::format("{}, {} in all, the longest {}", format_count(real(waits.count)),
                       format_time(waits.total_ns), format_time(*waits.longest_ns));
}

std::string describe_tracking(const Tracking& tracking) {
    std::string text;
    if (tracking.stalls) text += "Event-loop stalls: " + describe_waits(*tracking.stalls) + ".\n";
    for (const auto& [name, waits] : tracking.lock_waits)
        text += "Waits for the lock " + probe::printable(name) + ": " + describe_waits(waits) + ".\n";
    if (const auto ratio = imbalance_of(tracking)) {
        std::vector<std::string> requests;
        requests.reserve(tracking.reactors.size());
        for (const ReactorLoad& reactor : tracking.reactors)
            requests.push_back(format_count(real(reactor.requests)));
        text += fmt::format(
            "Requests per reactor, in the most uneven turn: {} (the busiest had {:.2f} times its share).\n",
            fmt::join(requests, " / "), *ratio);
    }
    if (tracking.dropped_events > 0U)
        text += fmt::format("The tracker dropped {} events, so these are the least that happened.\n",
                            *tracking.dropped_events);
    return text;
}

}  // namespace

std::vector<Row> outcome_rows(const probe::Snapshot& snapshot) {
    const auto& times = snapshot.durations;
    std::vector<Row> rows{
        outcome_row(snapshot, "", [](Outcome outcome) { return std::string{probe::name_of(outcome)}; }),
        outcome_row(snapshot, "share",
                    [&](Outcome outcome) { return format_share(*snapshot.share(outcome)); })};
    for (const int percent : {50, 99}) {
        rows.push_back(outcome_row(snapshot, fmt::format("p{}", percent), [&](Outcome outcome) {
            return format_time(*times[outcome].percentile(percent));
        }));
    }
    if (snapshot.from_upstream.total() != 0)
        rows.push_back(share_row(snapshot, "began upstream", snapshot.from_upstream));
    for (const auto& [name, cause] : snapshot.causes)
        rows.push_back(share_row(snapshot, "cause " + name, cause.counts));
    for (const auto& counter : snapshot.counters) {
        if (counter.second == probe::ByOutcome<probe::Sum>{}) continue;
        rows.push_back(outcome_row(snapshot, "mean " + counter.first, [&](Outcome outcome) {
            return format_count(static_cast<double>(counter.second[outcome].value) /
                                real(times[outcome].count));
        }));
    }
    for (Row& row : note_rows(snapshot)) rows.push_back(std::move(row));
    return rows;
}

std::string render_inside(const ServerResult& server, const std::string& title) {
    if (!server.inside) return {};
    const auto& probes = server.inside->probes;
    std::string text;
    for (const ProbeReading& reading : probes) {
        if (text.find('\n') + 1 < text.size()) text += "\n";
        text += describe_probe(reading, title,
                               std::ranges::count(probes, reading.dependency, &ProbeReading::dependency) > 1);
    }
    return server.inside->tracking ? text + describe_tracking(*server.inside->tracking) : text;
}

}  // namespace layerbench
