#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/profile.hpp"
#include "harness/model/samples.hpp"
#include "loadgen/schedule.hpp"
#include "loadgen/tally.hpp"

namespace layerbench {

class Server;

/// What a source of load saw of one burst.
struct LoadReport {
    std::uint64_t requests = 0;
    std::uint64_t failures = 0;  ///< Expected ones, among the requests.
    Duration elapsed{0};
    double steady_rate = 0;           ///< As in a tally.
    Duration cpu{0};                  ///< The generator's own.
    Duration cpu_outside_harness{0};  ///< The part of that which other processes of this host used.
    Duration throttled{0};            ///< The longest that a CPU quota stopped a remote generator.

    // Of the requests that succeeded.
    loadgen::Histogram latency;
    std::optional<Duration> p50;  ///< With the next two: from wrk, which gives no histogram.
    std::optional<Duration> p99;
    std::optional<Duration> p999;
    std::string latency_unavailable;

    std::uint64_t dropped = 0;  ///< Read or refused, but never answered, and so sent again.
    std::uint64_t bytes = 0;    ///< Of the replies.
    std::vector<loadgen::Sample> samples;
    std::vector<loadgen::RouteTally> routes;  ///< None from wrk.
    TurnErrors errors;
    bool client_bound = false;  ///< The generator was the limit.
    bool fell_behind = false;   ///< It missed a fixed rate.
    std::vector<GeneratorShare> generators;

    // At a fixed rate, as in a tally.
    std::uint64_t unsent = 0;
    loadgen::Histogram lateness;
    loadgen::Histogram second_half;
};

/// How many of the profile's connections carry the load.
enum class Connections {
    all,
    one,
    one_kept,  ///< Whatever the profile says of closing them.
    one_new_each_time,
};

/// Takes every connection through its handshakes, which may outlast a warm-up.
inline constexpr loadgen::Burst opening_burst{.volleys = 1, .whole_visits = true};

/// Puts load on one running server. A server that does not do the work makes the run invalid.
class LoadSource {
public:
    virtual ~LoadSource() = default;

    /// Full load that is not measured.
    virtual void warm_up(Duration time) = 0;

    virtual LoadReport run(const loadgen::Burst& burst) = 0;

    /// Whatever must follow the last burst, once the server's clocks have been read.
    virtual void finish() {}
};

/// A burst at the rate that this load offers, or at full load if it names none.
loadgen::Burst offered_burst(const LoadSpec& load, Duration time, std::uint64_t seed);

/// As far as a tally tells.
LoadReport report_of(loadgen::Tally tally);

/// After how many requests the server ends a connection, from load on so many. Absent if it ended none.
std::optional<double> requests_per_connection(const loadgen::Tally& tally, unsigned connections);

/// The same, but absent where the ends may have been stray ones, or an idle timeout's.
std::optional<double> connection_limit_in(const loadgen::Tally& tally, unsigned connections);

/// A close can cross a request on the wire by no fault of the server's. That is worth a word only where
/// repeating the request may do its work twice.
void note_resent(const loadgen::Tally& tally, Server& server);

/// Of a server that ends a connection after so many requests. Without TLS it says nothing.
void note_repeated_handshakes(double requests, Server& server);

/// Notes a limit that this load reached. The examination may not have, if it is high or the host was busy.
void look_for_connection_limit(const loadgen::Tally& tally, unsigned connections, Server& server);

/// Whether this much CPU time kept a generator's threads, on that many CPUs, as good as fully busy.
bool is_saturated(Duration cpu, Duration wall, std::size_t threads, std::size_t cpus);

}  // namespace layerbench
