#include "../json_writer.hpp"
#include "telemetry.hpp"

namespace layerbench::probe {
namespace {

Json json_of(const EventTotals& totals) {
    return Json::object({{"count", totals.count}, {"sum", totals.sum}});
}

Json json_of(const Unpaired& lost) {
    return Json::object({{"overlaps", lost.overlaps},
                         {"collisions", lost.collisions},
                         {"missing_starts", lost.missing_starts},
                         {"stale", lost.stale},
                         {"malformed", lost.malformed}});
}

Json json_of(const ProcessSample& process) {
    return Json::object({{"user_ns", process.user_ns},
                         {"kernel_ns", process.kernel_ns},
                         {"resident_bytes", process.resident_bytes},
                         {"descriptors", process.descriptors},
                         {"voluntary_switches", process.voluntary_switches},
                         {"involuntary_switches", process.involuntary_switches}});
}

Json json_of(const HeapSample& heap) {
    return Json::object({{"size_bytes", heap.size_bytes},
                         {"used_bytes", heap.used_bytes},
                         {"page_faults", heap.page_faults},
                         {"allocations", heap.allocations},
                         {"allocated_bytes", heap.allocated_bytes}});
}

Json json_of(const ReactorSample& reactor) {
    return Json::object({{"cpu_ns", reactor.cpu_ns},
                         {"open_connections", reactor.open_connections},
                         {"accepted_connections", reactor.accepted_connections},
                         {"requests", reactor.requests},
                         {"since_beat_ns", reactor.since_beat_ns}});
}

Json json_of(const Accounts& accounts) {
    return Json::object({{"produced", accounts.produced},
                         {"delivered", accounts.delivered},
                         {"dropped", accounts.dropped},
                         {"queued", accounts.queued}});
}

Json json_of(const Json& json) {
    return json;
}

template <typename T>
Json json_of(const std::optional<T>& value) {
    return value ? json_of(*value) : Json{std::optional<int>{}};
}

template <typename T>
Json json_of(const std::map<std::string, T>& entries) {
    return Json::object(entries, [](const T& entry) { return json_of(entry); });
}

}  // namespace

std::string to_json(const Telemetry& telemetry) {
    return Json::object({{"format", Telemetry::format},
                         {"name", telemetry.name},
                         {"stalls", json_of(telemetry.stalls)},
                         {"lock_waits", json_of(telemetry.lock_waits)},
                         {"dispatch_delays", json_of(telemetry.dispatch_delays)},
                         {"starved", json_of(telemetry.starved)},
                         {"operations", json_of(telemetry.operations)},
                         {"events", json_of(telemetry.events)},
                         {"unpaired", json_of(telemetry.unpaired)},
                         {"process", json_of(telemetry.process)},
                         {"heap", json_of(telemetry.heap)},
                         {"reactors", json_of(telemetry.reactors)},
                         {"accounts", json_of(telemetry.accounts)},
                         {"gauges", json_of(telemetry.gauges)}})
        .text();
}

}  // namespace layerbench::probe
