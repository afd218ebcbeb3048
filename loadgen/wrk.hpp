#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

// How to ask wrk for a turn and read its answer. The caller runs the process.
namespace layerbench::loadgen {

/// Why wrk cannot send this scenario truthfully. Empty if it can.
std::string beyond_wrk(const Scenario& scenario);
std::string beyond_wrk(const Link& link);

/// The requests that the script is to send, in turn.
std::string wrk_requests(const Workload& workload);

/// The Lua script for every run. It holds nothing of the user's: the requests come from a file.
std::string_view wrk_script();

struct WrkFiles {
    std::filesystem::path script;
    std::filesystem::path requests;  ///< Holds `wrk_requests`.
};

/// The variable of wrk's environment that gives the script the endpoint's address.
inline constexpr const char* wrk_address_variable = "LAYERBENCH_ADDRESS";

/// wrk's whole command line. `threads` must divide the workload's connections.
std::vector<std::string> wrk_arguments(const Endpoint& endpoint, const Workload& workload,
                                       std::chrono::seconds duration, const WrkFiles& files);

struct WrkReport {
    Duration elapsed{0};
    Duration cpu{0};  ///< wrk's own.
    std::uint64_t requests = 0;
    std::uint64_t bytes = 0;
    std::uint64_t connect_errors = 0;
    std::uint64_t read_errors = 0;
    std::uint64_t write_errors = 0;
    std::uint64_t status_errors = 0;
    std::uint64_t timeouts = 0;
    std::optional<Duration> p50;  ///< Absent when wrk has no samples, or has miscounted them.
    std::optional<Duration> p99;
    std::optional<Duration> p999;
    Duration mean_latency{0};
};

/// Whether kept-alive connections spent most of the run on requests that were still unanswered at its end.
bool leaves_out_most_waiting(const WrkReport& report, unsigned connections);

/// Finds the record that the script's `done()` hook prints. wrk exits with 0 even when the script
/// did not load, so a missing record is the only sign of that.
std::optional<WrkReport> parse_wrk_report(std::string_view output);

}  // namespace layerbench::loadgen
