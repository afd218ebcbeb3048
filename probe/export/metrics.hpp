#pragma once

#include <string>
#include <variant>
#include <vector>

#include "../snapshot.hpp"
#include "../tracker/telemetry.hpp"

namespace layerbench::probe {

/// One series, in the form that every adapter takes. Names are lower-case words with underscores,
/// and times are in seconds. Users' text appears only as the values of tags.
struct Series {
    /// Never falls, except at a reset.
    struct Count {
        double value;
    };
    struct Level {
        double value;
    };
    using Tags = std::vector<std::pair<std::string, std::string>>;

    std::string name;
    std::string help;
    Tags tags;
    std::variant<Count, Level, Durations> reading;
    std::uint32_t sample_period = 1;  ///< Its counts are of one operation in this many.
};

using Metrics = std::vector<Series>;

/// Throws std::invalid_argument if two series have the same name and tags, which no format can carry.
void require_distinct(const Metrics& metrics);

/// These append, so that one list can hold several recorders and a tracker.
void add_metrics(const Snapshot& snapshot, Metrics& metrics);
void add_metrics(const Telemetry& telemetry, Metrics& metrics);

template <typename... Figures>
Metrics metrics_of(const Figures&... figures) {
    Metrics metrics;
    (add_metrics(figures, metrics), ...);
    return metrics;
}

}  // namespace layerbench::probe
