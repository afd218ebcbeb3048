#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "outcome.hpp"

namespace layerbench::probe {

/// What a service tells its caller about one operation.
struct Report {
    Outcome outcome = Outcome::success;
    std::string cause;
    std::optional<std::chrono::nanoseconds> duration;

    bool operator==(const Report&) const = default;
};

/// As in `probe;desc=fallback;dur=1.25, probe-cause;desc="timeout"`. The duration is in milliseconds.
/// Bytes of the cause that are not printable ASCII become `?`.
std::string to_server_timing(const Report& report);

/// The report in a `Server-Timing` header, if there is one. Other metrics are passed over.
std::optional<Report> parse_server_timing(std::string_view header);

}  // namespace layerbench::probe
