#pragma once

#include <chrono>
#include <cstddef>

#include <string>
#include "sources.hpp"

namespace layerbench::probe {

struct TrackerOptions {
    std::string name;  ///< Tells it from another tracker in the same metrics.

    Sources sources = Sources::all();
    std::chrono::milliseconds sample_period{1000};
    /// How often the reader empties the channel. Producers never wake it, for that would be a syscall.
    std::chrono::milliseconds read_period{100};
    std::size_t lanes = 8;
    std::size_t lane_capacity = 8192;
    /// The size of the table in which starts wait for their ends.
    std::size_t open_operations = 4096;
    std::chrono::milliseconds stale_after{60'000};
    /// A dispatch delay from which a task counts as starved.
    std::chrono::milliseconds starved_after{100};
    /// Lets layerbench read the telemetry, when it was layerbench that started this process.
    bool publish = true;
};

}  // namespace layerbench::probe
