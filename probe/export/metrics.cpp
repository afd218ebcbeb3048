#include "metrics.hpp"
#include <set>
#include <stdexcept>

namespace layerbench::probe {
namespace {

/// Appends series that share their first tags. Absent figures are left out.
struct Appender {
    Metrics& metrics;
    Series::Tags shared;

    template <typename Kind, typename Number>
    void add(const char* name, const char* help, const std::optional<Number>& value,
             const Series::Tags& tags = {}, double unit = 1) const {
        if (value) add<Kind>(name, help, *value, tags, unit);
    }
    template <typename Kind, typename Number>
    void add(const char* name, const char* help, Number value, const Series::Tags& tags = {},
             double unit = 1) const {
        append({name, help, tags, Kind{static_cast<double>(value) / unit}});
    }
    void add(const char* name, const char* help, const std::map<std::string, Durations>& by_name) const {
        for (const auto& [label, durations] : by_name) append({name, help, {{"name", label}}, durations});
    }
    void append(Series series) const {
        series.tags.insert(series.tags.begin(), shared.begin(), shared.end());
        metrics.push_back(std::move(series));
    }
};

using Count = Series::Count;
using Level = Series::Level;
constexpr double ns_per_second = 1e9;

void add_outcome(const Snapshot& snapshot, Outcome outcome, const Appender& out) {
    out.append(
        {"operation_seconds", "Sampled operations, by how they ended.", {}, snapshot.durations[outcome]});
    for (const auto& [name, sums] : snapshot.counters) {
        out.add<Level>("tally", "The running total of one of the operations' counters.", sums[outcome].value,
                       {{"name", name}});
    }
    for (const auto& [key, note] : snapshot.notes) {
        for (const auto& [value, counts] : note.values) {
            out.add<Count>("notes", "Operations with this note.", counts[outcome],
                           {{"key", key}, {"value", value}});
        }
        out.add<Count>("other_notes", "Operations whose value for this note found no room.",
                       note.other[outcome], {{"key", key}});
    }
    if (outcome == Outcome::success) return;
    out.add<Count>("from_upstream", "Failures and fallbacks that began upstream.",
                   snapshot.from_upstream[outcome]);
    for (const auto& [name, cause] : snapshot.causes) {
        out.add<Count>("causes", "Failures and fallbacks, by class.", cause.counts[outcome],
                       {{"class", name}});
    }
}

void add_process(const ProcessSample& process, const Appender& out) {
    for (const auto& [mode, ns] : {std::pair{"user", process.user_ns}, {"kernel", process.kernel_ns}}) {
        out.add<Count>("process_cpu_seconds", "CPU time of the process.", ns, {{"mode", mode}},
                       ns_per_second);
    }
    for (const auto& [kind, count] : {std::pair{"voluntary", process.voluntary_switches},
                                      {"involuntary", process.involuntary_switches}}) {
        out.add<Count>("context_switches", "Context switches of the process.", count, {{"kind", kind}});
    }
    out.add<Level>("resident_bytes", "Resident memory.", process.resident_bytes);
    out.add<Level>("open_descriptors", "Open file descriptors.", process.descriptors);
}

void add_heap(const HeapSample& heap, const Appender& out) {
    out.add<Level>("heap_size_bytes", "Memory that the allocator holds.", heap.size_bytes);
    out.add<Level>("heap_used_bytes", "Memory that the allocator has handed out.", heap.used_bytes);
    out.add<Count>("page_faults", "Page faults of the process.", heap.page_faults);
    out.add<Count>("allocations", "Allocations that were reported to the tracker.", heap.allocations);
    out.add<Count>("allocated_bytes", "Bytes of those allocations.", heap.allocated_bytes);
}

void add_reactor(const ReactorSample& reactor, const Appender& out) {
    out.add<Count>("reactor_cpu_seconds", "CPU time of a reactor's thread.", reactor.cpu_ns, {},
                   ns_per_second);
    out.add<Level>("reactor_open_connections", "Connections that a reactor holds.", reactor.open_connections);
    out.add<Count>("reactor_connections", "Connections that a reactor has accepted.",
                   reactor.accepted_connections);
    out.add<Count>("reactor_requests", "Requests that a reactor has served.", reactor.requests);
    out.add<Level>("reactor_since_beat_seconds", "Time since a reactor last ran its timer.",
                   reactor.since_beat_ns, {}, ns_per_second);
}

}  // namespace

void require_distinct(const Metrics& metrics) {
    std::set<std::pair<std::string_view, Series::Tags>> seen;
    for (const Series& series : metrics) {
        if (seen.emplace(series.name, series.tags).second) continue;
        throw std::invalid_argument{
            "probe: " + series.name +
            " appears twice. Give each recorder and tracker its own name, or merge the snapshots."};
    }
}

void add_metrics(const Snapshot& snapshot, Metrics& metrics) {
    const std::size_t first = metrics.size();
    for (const Outcome outcome : all_outcomes) {
        add_outcome(snapshot, outcome,
                    {metrics, {{"recorder", snapshot.name}, {"outcome", std::string{name_of(outcome)}}}});
    }
    for (std::size_t i = first; i < metrics.size(); ++i) metrics[i].sample_period = snapshot.sample_period;
    const Appender out{metrics, {{"recorder", snapshot.name}}};
    out.add<Level>("sample_period", "One operation in this many is recorded.", snapshot.sample_period);
    const Overflow& lost = snapshot.overflow;
    for (const auto& [kind, count] : {std::pair{"counters", lost.counters},
                                      {"notes", lost.notes},
                                      {"causes", lost.causes},
                                      {"cut_texts", lost.cut_texts}}) {
        out.add<Count>("overflow", "What found no room in a recorder.", count, {{"kind", kind}});
    }
}

void add_metrics(const Telemetry& telemetry, Metrics& metrics) {
    Appender out{metrics, {}};
    if (!telemetry.name.empty()) out.shared = {{"tracker", telemetry.name}};
    out.add("stall_seconds", "Times that an event loop ran late.", telemetry.stalls);
    out.add("lock_wait_seconds", "Waits for a contended lock.", telemetry.lock_waits);
    out.add("dispatch_delay_seconds", "Time from posting a task to running it.", telemetry.dispatch_delays);
    out.add("tracked_operation_seconds", "Time from the start of an operation to its end.",
            telemetry.operations);
    for (const auto& [name, count] : telemetry.starved) {
        out.add<Count>("starved_tasks", "Tasks whose dispatch delay passed the threshold.", count,
                       {{"name", name}});
    }
    for (const auto& [name, totals] : telemetry.events) {
        out.add<Count>("custom_events", "The program's own events.", totals.count, {{"name", name}});
        out.add<Count>("custom_event_values", "The sum of their values.", totals.sum, {{"name", name}});
    }
    for (const auto& [name, value] : telemetry.gauges)
        out.add<Level>("custom_level", "The program's own samples.", value, {{"name", name}});
    if (telemetry.process) add_process(*telemetry.process, out);
    if (telemetry.heap) add_heap(*telemetry.heap, out);
    for (const auto& [name, reactor] : telemetry.reactors) {
        Appender named = out;
        named.shared.emplace_back("name", name);
        add_reactor(reactor, named);
    }

    if (!telemetry.accounts) return;
    out.add<Count>("events_produced", "Events offered to the tracker.", telemetry.accounts->produced);
    out.add<Count>("events_delivered", "Events that reached the reader.", telemetry.accounts->delivered);
    out.add<Count>("events_dropped", "Events that found the channel full.", telemetry.accounts->dropped);
    const Unpaired& lost = telemetry.unpaired;
    for (const auto& [kind, count] : {std::pair{"overlap", lost.overlaps},
                                      {"collision", lost.collisions},
                                      {"missing_start", lost.missing_starts},
                                      {"stale", lost.stale},
                                      {"malformed", lost.malformed}}) {
        out.add<Count>("events_unpaired", "Delivered events that gave no figure.", count, {{"kind", kind}});
    }
}

}  // namespace layerbench::probe
