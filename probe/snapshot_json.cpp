#include "json_writer.hpp"
#include "snapshot.hpp"

namespace layerbench::probe {
namespace {

Json counts_json(const ByOutcome<std::uint64_t>& counts) {
    return Json::object(
        {{"success", counts.success}, {"fallback", counts.fallback}, {"failure", counts.failure}});
}

Json cause_json(const Cause& cause) {
    return Json::object(
        {{"fallback", cause.counts.fallback}, {"failure", cause.counts.failure}, {"example", cause.example}});
}

Json counter_json(const ByOutcome<Sum>& sums) {
    return Json::object({{"total", sums.total().value},
                         {"success", sums.success.value},
                         {"fallback", sums.fallback.value},
                         {"failure", sums.failure.value}});
}

Json note_json(const NoteSummary& note) {
    return Json::object(
        {{"values", Json::object(note.values, counts_json)}, {"other", counts_json(note.other)}});
}

Json reading_json(const ResourceReading& reading) {
    return Json::object({{"at_ns", reading.at_ns},
                         {"user_ns", reading.user_ns},
                         {"kernel_ns", reading.kernel_ns},
                         {"resident_bytes", reading.resident_bytes},
                         {"peak_bytes", reading.peak_bytes}});
}

Json resources_json(const Resources& resources) {
    std::optional<Json> memory;
    if (const auto use = resources.memory()) {
        memory = Json::object({{"before_bytes", use->before_bytes},
                               {"after_bytes", use->after_bytes},
                               {"delta_bytes", use->delta_bytes()},
                               {"peak_bytes", use->peak_bytes}});
    }
    std::vector<Json> windows;
    windows.reserve(resources.windows.size());
    for (const auto& [process, before, after] : resources.windows) {
        windows.push_back(Json::object(
            {{"process", process}, {"before", reading_json(before)}, {"after", reading_json(after)}}));
    }
    const CpuUse cpu = resources.cpu();
    return Json::object({{"memory", memory},
                         {"cpu", Json::object({{"user_ns", cpu.user_ns},
                                               {"kernel_ns", cpu.kernel_ns},
                                               {"total_ns", cpu.total_ns()},
                                               {"wall_ns", cpu.wall_ns},
                                               {"utilisation", cpu.utilisation()}})},
                         {"windows", Json::array(windows)}});
}

}  // namespace

std::string to_json(const Snapshot& snapshot) {
    const Overflow& overflow = snapshot.overflow;
    return Json::object({{"format", Snapshot::format},
                         {"name", snapshot.name},
                         {"sample_period", snapshot.sample_period},
                         {"count", snapshot.count()},
                         {"successes", snapshot.successes()},
                         {"fallbacks", snapshot.fallbacks()},
                         {"failures", snapshot.failures()},
                         {"durations", Json::object({{"overall", snapshot.overall()},
                                                     {"success", snapshot.durations.success},
                                                     {"fallback", snapshot.durations.fallback},
                                                     {"failure", snapshot.durations.failure}})},
                         {"causes", Json::object(snapshot.causes, cause_json)},
                         {"from_upstream", counts_json(snapshot.from_upstream)},
                         {"counters", Json::object(snapshot.counters, counter_json)},
                         {"notes", Json::object(snapshot.notes, note_json)},
                         {"overflow", Json::object({{"counters", overflow.counters},
                                                    {"notes", overflow.notes},
                                                    {"causes", overflow.causes},
                                                    {"cut_texts", overflow.cut_texts}})},
                         {"resources", resources_json(snapshot.resources)}})
        .text();
}

}  // namespace layerbench::probe
