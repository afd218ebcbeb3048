#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/result/hotspots.hpp"
#include "harness/result/point.hpp"
#include "harness/result/problem.hpp"
#include "harness/result/samples.hpp"

// Everything a command found. Member names are the keys of the JSON result.
namespace layerbench {

inline constexpr int result_format = 1;

inline const std::vector<std::string> rung_names{"echo", "preformatted", "beast", "app", "stock"};

BOOST_DEFINE_ENUM_CLASS(Metric, cpu_ns_per_request, requests_per_second, unloaded_latency_p50_us,
                        latency_p50_us, latency_p99_us, goodput_per_second, recovery_ms,
                        allocations_per_request, allocated_bytes_per_request, unfreed_bytes_per_request,
                        loaded_allocations_per_request, syscalls_per_request, instructions_per_request)
BOOST_DEFINE_ENUM_CLASS(Method, turns, pairs, counts)
BOOST_DEFINE_ENUM_CLASS(Verdict, same, better, worse, mixed, inconclusive)
BOOST_DEFINE_ENUM_CLASS(GeneratorKind, wrk, builtin)

/// Measured, or absent with its reason.
struct Figure {
    std::optional<double> value;
    std::optional<double> min;
    std::optional<double> max;
    std::optional<Method> method;
    std::optional<bool> steady;        ///< Counts: whether the repeats agreed.
    std::optional<double> background;  ///< Counts: per second with no requests; not part of `value`.
    std::string unavailable;

    static Figure missing(std::string reason) { return {.unavailable = std::move(reason)}; }
};

/// Head against base in one metric: a ratio for timings, a difference for counts.
struct Contrast {
    std::optional<double> ratio;
    std::optional<double> low;
    std::optional<double> high;
    std::optional<double> totals_ratio;  ///< With its interval: from each pair's totals, as a check.
    std::optional<double> totals_low;
    std::optional<double> totals_high;
    std::optional<double> median;  ///< With `min` and `max`: of the ratios within rounds of turns.
    std::optional<double> min;
    std::optional<double> max;
    std::optional<double> difference;
    std::optional<double> margin;
    std::optional<Verdict> verdict;  ///< Only where the metric has a vote.
    std::optional<Method> method;
    bool client_bound = false;
    std::string unavailable;
};

using Figures = std::map<Metric, Figure>;
using Contrasts = std::map<Metric, Contrast>;

struct ServerResult {
    std::string name;
    std::string command;
    std::string revision;  ///< When it was built from git.
    Figures metrics;
    std::optional<unsigned> valid_rounds;
    std::optional<unsigned> attempted_rounds;
    std::optional<unsigned> threads;                ///< That did the work.
    std::optional<double> requests_per_connection;  ///< For a server that closes connections.
    std::optional<double> cpu_busy_share;
    std::optional<double> generator_busy_share;
    std::map<std::string, double> dependency_cpu_ns_per_request;
    std::map<std::string, double> syscalls;  ///< Per request, by name.
    std::vector<Site> sites;
    std::optional<double> failed_share;       ///< Of the replies, when the profile expects failures.
    std::optional<double> peak_memory_bytes;  ///< From its probe: medians over the turns.
    std::optional<double> memory_growth_bytes;
    std::optional<Inside>
        inside;  ///< Summed over the turns, but for reactors, which are the most uneven turn's.
    std::optional<Hotspots> hotspots;
    std::vector<Recovery> recoveries;
    std::vector<Turn> turns;
};

struct Comparison {
    std::string base;
    std::string head;
    Contrasts metrics;
    std::optional<Verdict> verdict;
    std::optional<Metric> decided_by;
    std::optional<double> more_seconds_needed;  ///< A rough guess, when time ran out.
    std::vector<Site> changed_sites;            ///< Head less base.
    std::vector<BucketChange> bucket_changes;
    std::optional<PairPlan> plan;
    std::vector<Pair> long_pairs;
    std::vector<Pair> pairs;
};

/// The request and load as they were really applied. `${NAME}` stays unexpanded.
struct Conditions {
    std::string method;
    std::string path;
    std::map<std::string, std::string> headers;
    std::uint64_t body_bytes = 0;
    std::string body_hash;
    unsigned connections = 0;
    unsigned pipeline = 0;
    unsigned threads = 0;
    unsigned load_threads = 0;
    double duration_s = 0;
    unsigned repeats = 0;
    std::optional<double> rate_per_second;
    GeneratorKind generator = GeneratorKind::wrk;
    std::vector<int> server_cpus;
    std::vector<int> load_cpus;
    std::vector<std::string> load_via;  ///< The commands that reached the generators, if they were elsewhere.
};

BOOST_DEFINE_ENUM_CLASS(CheckStatus, within, improved, over, inconclusive, unmeasured)

/// One budget against its figure. For CPU, `limit` and `value` are ratios to beast's.
struct Check {
    std::string layer;
    Metric metric = Metric::allocations_per_request;
    std::string budget;
    CheckStatus status = CheckStatus::unmeasured;
    std::optional<double> limit;
    std::optional<double> value;
    std::optional<double> low;
    std::optional<double> high;
    std::string reason;
    std::vector<Site> sites;
};

struct Run {
    std::string profile;
    Point point;
    Conditions conditions;
    std::vector<ServerResult> servers;
    std::vector<Comparison> comparisons;
    std::vector<Check> checks;

    [[nodiscard]] const ServerResult* server(std::string_view name) const {
        for (const ServerResult& candidate : servers) {
            if (candidate.name == name) return &candidate;
        }
        return nullptr;
    }

    [[nodiscard]] const Comparison* comparison(std::string_view head) const {
        for (const Comparison& candidate : comparisons) {
            if (candidate.head == head) return &candidate;
        }
        return nullptr;
    }
};

struct Host {
    std::string cpu;
    unsigned cpus = 0;
    std::string kernel;
    std::string system;
    std::string libc;
};

/// What built the harness and the controls.
struct Toolchain {
    std::string layerbench;
    std::string compiler;
    std::string flags;
    std::string boost;
};

/// What `calibrate` found. Shares run from 0 to 1.
struct Calibration {
    unsigned simulated_comparisons = 0;
    double pair_deviation = 0;  ///< Of the CPU ratio in one equal pair.
    double false_verdict_share = 0;
    double same_share = 0;
    double seconds_to_same = 0;
    double planted_ratio = 0;
    double planted_found_share = 0;
    std::optional<double> resolves_by_default;  ///< The least change found 95 times in 100.
    std::optional<double> resolves_with_care;   ///< Likewise with --margin 0.5% --max-time 180s.
};

/// One thing that `doctor` looked at.
struct Finding {
    std::string topic;
    std::string found;
    std::string remedy;  ///< Empty when all is well.
};

struct Result {
    int format = result_format;
    std::string command;
    bool valid = true;
    std::optional<Verdict> verdict;
    std::vector<Problem> problems;
    std::string started_at;
    double elapsed_s = 0;
    std::uint64_t seed = 0;
    std::uint64_t harness_peak_bytes = 0;
    Host host;
    Toolchain toolchain;
    std::optional<Calibration> calibration;
    std::vector<Finding> findings;
    std::vector<Run> runs;
};

inline bool is_count(Metric metric) {
    return metric >= Metric::allocations_per_request;
}

/// The value of a metric, if it is there and was measured.
inline std::optional<double> value_of(const Figures& figures, Metric metric) {
    const auto found = figures.find(metric);
    return found == figures.end() ? std::nullopt : found->second.value;
}

}  // namespace layerbench
