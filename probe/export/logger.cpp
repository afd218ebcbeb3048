#include "logger.hpp"

#include "../json_writer.hpp"

namespace layerbench::probe {
namespace {

/// Empty when there is nothing worth a line.
std::string logged_reading(const Series& series) {
    if (const auto* level = std::get_if<Series::Level>(&series.reading))
        return " level=" + digits_of(level->value);
    if (const auto* count = std::get_if<Series::Count>(&series.reading))
        return count->value == 0 ? "" : " count=" + digits_of(count->value);
    const auto& durations = std::get<Durations>(series.reading);
    if (durations.count == 0) return {};
    return " count=" + std::to_string(durations.count) +
           " p50=" + digits_of(*durations.percentile(50) / 1e9) +
           " p99=" + digits_of(*durations.percentile(99) / 1e9) + " max=" + digits_of(*durations.max() / 1e9);
}

}  // namespace

void log_metrics(const Metrics& metrics, const std::function<void(const std::string&)>& write) {
    for (const Series& series : metrics) {
        const std::string reading = logged_reading(series);
        if (reading.empty()) continue;
        std::string line = "metric=" + printable(series.name);
        for (const auto& [name, value] : series.tags)
            line += " " + printable(name) + "=" + Json{printable(value)}.text();
        write(line + reading);
    }
}

}  // namespace layerbench::probe
