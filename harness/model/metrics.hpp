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

enum class Unit { nanoseconds, microseconds, milliseconds, per_second, count, bytes };
enum class Better { smaller, bigger };

enum class MetricKind {
    timing,  ///< Compared as a ratio, with an interval.
    count,   ///< Compared as a difference.
};

/// Whether a metric has a say in a verdict.
enum class Votes { never, when_chosen, always };

/// The tool that takes a count.
BOOST_DEFINE_ENUM_CLASS(Counter, allocations, syscalls, instructions)

/// By how much per request a count's windows may differ and still be steady.
struct Tolerance {
    double absolute = 0;
    double relative = 0;
};

/// What only counts have.
struct Counting {
    Counter counter = Counter::allocations;
    Tolerance steady_within;
    double budget_step = 0.01;          ///< A fitted budget is rounded up to a multiple of this.
    double budget_room = 0;             ///< The share of the count that a fitted budget adds as tolerance.
    bool varies_between_runs = false;   ///< So its budget gets a tolerance even when one run is steady.
    bool depends_on_toolchain = false;  ///< So an absolute budget holds only where it was written.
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

    /// The least change that matters: a share for a timing, which --margin can only widen, and an amount
    /// per request for a count.
    double margin = 0;

    std::string_view why_it_suits;  ///< Said when it decides a verdict.
    bool paired = false;            ///< A timing that pairs measure.
    bool budgeted = false;          ///< A timing that may have a budget, as every count may.
    bool detail = false;            ///< Left out of the ladder's table.
    Counting counting;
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

    /// Its place in `all()`.
    [[nodiscard]] std::size_t index() const;

    friend auto operator<=>(Metric, Metric) = default;

    // Shorthands for `find`.
    static const Metric cpu_ns_per_request, requests_per_second, unloaded_latency_p50_us, latency_p50_us,
        latency_p99_us, goodput_per_second, recovery_ms, allocations_per_request, allocated_bytes_per_request,
        unfreed_bytes_per_request, loaded_allocations_per_request, syscalls_per_request,
        instructions_per_request;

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

/// The timings that pairs measure.
const std::vector<Metric>& paired_metrics();

}  // namespace layerbench
