#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/names.hpp"

// Everything that is known of a metric is one row of the table in metrics.cpp. Analysis, budgets, text,
// HTML and exports all follow from the rows.
namespace layerbench {

enum class Unit { nanoseconds, microseconds, milliseconds, per_second, count, bytes, memory };
enum class Better { smaller, bigger };

enum class MetricKind {
    timing,  ///< Compared as a ratio, with an interval.
    count,   ///< Compared as a difference.
    check,   ///< Compared as a difference, and votes only on clear evidence.
};

/// What `compare` can look at.
BOOST_DEFINE_ENUM_CLASS(CheckName, timing, counts, memory, connections, ageing, stalls, streams, clients,
                        scaling)

const std::vector<CheckName>& all_checks();

/// The parts of the checks' measurement. Where time is short, the later ones are left out.
enum class CheckStep {
    examine,
    start,
    weigh,
    stream,
    age,
    quiet,
    quota,
    churn,
    crowd,
    count,
    scale,
    read_slowly,
    send_slowly,
    hang_up,
    expect,
    offer,
    burst,
    run_out
};

/// What only the metrics of checks have.
struct Checking {
    CheckName name = CheckName::memory;
    CheckStep step = CheckStep::weigh;
    double least = 0;        ///< The least change that matters, in its own unit, whatever its share is.
    unsigned passes = 3;     ///< So many rotations must each show a change before it votes.
    bool is_growth = false;  ///< It counts only while it goes on: what levels off is no leak.
    bool is_remainder =
        false;  ///< What is left of one cost when another is taken off, and can be lost in that.
    bool is_failure =
        false;  ///< One if the server ended, hung or answered wrongly in its step, and else zero.
    bool needs_tls = false;    ///< Without it, the metric is left out.
    std::string_view example;  ///< How the least change reads among those that could have been seen.
};

/// The part of a rotation that reads a timing.
enum class Timed { never, in_laps, in_life, in_old_age };

/// Whether a metric has a say in a verdict.
enum class Votes { never, when_chosen, always };

/// The tool that takes a count.
BOOST_DEFINE_ENUM_CLASS(Counter, allocations, syscalls, instructions, switches, locks)

/// By how much per request a count's windows may differ and still be steady.
struct Tolerance {
    double absolute = 0;
    double relative = 0;
};

/// What only counts have.
struct Counting {
    Counter counter = Counter::allocations;
    Tolerance steady_within;
    double budget_step = 0.01;          ///< A fitted budget is a multiple of this.
    double budget_room = 0;             ///< The share of the count that a fitted budget adds as tolerance.
    bool varies_between_runs = false;   ///< So its budget gets a tolerance even when one run is steady.
    bool depends_on_toolchain = false;  ///< So its budget holds only where it was written.
    bool only_where_found = false;      ///< Most servers have nothing of the kind, and get no figure.
    std::string_view parts_key;         ///< In a budgets file, for a count that is made of sources.
};

struct MetricRow {
    std::string_view key;         ///< In results, budgets and exports.
    std::string_view label;       ///< For people.
    std::string_view heading;     ///< Of its column in the ladder's table, where the label is too long.
    std::string_view short_name;  ///< For --decide-by.
    Unit unit = Unit::count;
    Better better = Better::smaller;
    MetricKind kind = MetricKind::timing;
    Votes votes = Votes::never;

    /// The least change that matters: a share for a timing, which --margin can only widen, and for a check;
    /// and an amount per request for a count.
    double margin = 0;

    std::string_view why_it_suits;  ///< Said when it decides a verdict.
    double percentile = 0;          ///< Of a latency, as a share from 0 to 1.
    double least = 0;               ///< Of a timing, in its own unit: a smaller change does not matter.
    Timed timed = Timed::never;
    bool is_main = false;             ///< `same` and `better` wait until it is known to be no worse.
    bool budgeted = false;            ///< It may have a budget, as every count may.
    bool needs_dependencies = false;  ///< Without any, it has no vote.
    bool is_optional = false;         ///< A timing that is left out where it was not read.
    bool detail = false;              ///< Left out of the ladder's table.
    Counting counting;
    Checking checking;
};

/// Stands for a row. Metrics sort in the table's order, which is the order that they are shown in.
class Metric {
public:
    /// CPU per request.
    Metric() : Metric{cpu_ns_per_request} {}

    static const std::vector<Metric>& all();
    static std::optional<Metric> find(std::string_view key);

    const MetricRow* operator->() const { return row_; }
    [[nodiscard]] bool is_count() const { return row_->kind == MetricKind::count; }

    [[nodiscard]] bool is_timing() const { return row_->kind == MetricKind::timing; }
    [[nodiscard]] bool is_check() const { return row_->kind == MetricKind::check; }
    [[nodiscard]] CheckName check() const {
        return is_check() ? row_->checking.name : is_count() ? CheckName::counts : CheckName::timing;
    }

    /// Whether `gate --update` keeps its budget fitted. One of time is for a person to adjust.
    [[nodiscard]] bool has_fitted_budget() const {
        return is_count() ||
               (is_check() && row_->budgeted && (row_->unit == Unit::memory || row_->unit == Unit::count));
    }

    /// Its place in `all()`.
    [[nodiscard]] std::size_t index() const;

    friend auto operator<=>(Metric, Metric) = default;

    // Shorthands for `find`.
    static const Metric cpu_ns_per_request, requests_per_second, unloaded_latency_p50_us, latency_p50_us,
        latency_p99_us, latency_p999_us, capacity_per_second, goodput_per_second, recovery_ms,
        allocations_per_request, allocated_bytes_per_request, unfreed_bytes_per_request,
        loaded_allocations_per_request, syscalls_per_request, instructions_per_request,
        total_cpu_ns_per_request, resident_bytes, peak_resident_bytes, resident_growth_bytes_per_request,
        descriptors_gained, threads_gained, cpu_ns_per_connection, allocations_per_connection,
        retained_bytes_per_connection, retained_descriptors_per_connection, retained_threads_per_connection,
        resident_bytes_per_connection, crowded_cpu_ns_per_request, aged_cpu_ns_per_request, stall_us,
        longest_stall_us, loaded_stall_us, latency_after_pause_us, throttled_ms_per_second, start_up_ms,
        first_byte_us, half_body_us, short_connection_failures, idle_connections_refused,
        cpu_ns_per_resumed_connection, sustained_cpu_ns_per_request, connections_held,
        lifetime_cpu_ns_per_request, bytes_per_reply, ring_operations_per_request, slow_reader_wait_us,
        slow_reader_cpu_ns_per_reply, slow_reader_resident_bytes, slow_sender_wait_us,
        slow_sender_cpu_ns_per_request, slow_sender_resident_bytes, abandoned_cpu_ns_per_request,
        retained_bytes_per_hang_up, retained_descriptors_per_hang_up, continue_wait_us,
        offered_cpu_ns_per_request, offered_bytes_per_reply, offered_resident_bytes_per_connection,
        burst_wait_us, burst_requests_unserved, burst_recovery_us, cpu_ns_without_descriptors,
        scaled_requests_per_second, scaled_cpu_ns_per_request, context_switches_per_request,
        lock_waits_per_request;

private:
    constexpr explicit Metric(const MetricRow* row) : row_{row} {}

    const MetricRow* row_;
};

inline std::string_view name_of(Metric metric) {
    return metric->key;
}

inline std::string key_of(Metric metric) {
    return std::string{metric->key};
}

/// The metrics for which `wanted` holds: first those of `leading`, in its order, and then the rest.
std::vector<Metric> metrics_where(bool (*wanted)(Metric), std::vector<Metric> leading = {});

/// The timings that rotations measure.
const std::vector<Metric>& rotated_metrics();

}  // namespace layerbench
