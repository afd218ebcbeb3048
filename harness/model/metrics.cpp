#include "harness/model/metrics.hpp"

#include <algorithm>
#include <array>

namespace layerbench {
namespace {

constexpr auto metric_table = std::to_array<MetricRow>({
    {.key = "cpu_ns_per_request",
     .label = "CPU/request",
     .short_name = "cpu",
     .unit = Unit::nanoseconds,
     .votes = Votes::always,
     .why_it_suits = "it resolves changes of a few percent, which req/s and latency cannot",
     .paired = true,
     .budgeted = true},
    {.key = "requests_per_second",
     .label = "req/s",
     .short_name = "throughput",
     .unit = Unit::per_second,
     .better = Better::bigger,
     .votes = Votes::always,
     .margin = 0.10,
     .why_it_suits = "a change this large shows in throughput, whether it computes or waits",
     .paired = true},
    {.key = "unloaded_latency_p50_us",
     .label = "p50 on one connection",
     .short_name = "latency",
     .unit = Unit::microseconds,
     .votes = Votes::always,
     .margin = 0.15,
     .why_it_suits = "it shows time spent waiting, which costs no CPU",
     .paired = true,
     .detail = true},
    {.key = "latency_p50_us",
     .label = "p50",
     .short_name = "p50",
     .unit = Unit::microseconds,
     .votes = Votes::when_chosen,
     .margin = 0.15,
     .paired = true},
    {.key = "latency_p99_us",
     .label = "p99",
     .short_name = "p99",
     .unit = Unit::microseconds,
     .votes = Votes::when_chosen,
     .margin = 0.15,
     .paired = true},
    {.key = "goodput_per_second",
     .label = "goodput",
     .unit = Unit::per_second,
     .better = Better::bigger,
     .detail = true},
    {.key = "recovery_ms", .label = "recovery", .unit = Unit::milliseconds},
    // Something that happens once in many requests can fall unevenly into the two sides' windows. The
    // margins of the counts allow for that.
    {.key = "allocations_per_request",
     .label = "allocations",
     .heading = "allocs",
     .short_name = "allocations",
     .kind = MetricKind::count,
     .votes = Votes::always,
     .margin = 0.05},
    {.key = "allocated_bytes_per_request",
     .label = "bytes allocated",
     .unit = Unit::bytes,
     .kind = MetricKind::count,
     .detail = true},
    {.key = "unfreed_bytes_per_request",
     .label = "bytes never freed",
     .unit = Unit::bytes,
     .kind = MetricKind::count,
     .detail = true},
    {.key = "loaded_allocations_per_request",
     .label = "allocations under load",
     .kind = MetricKind::count,
     .detail = true,
     .counting = {.varies_between_runs = true}},
    {.key = "syscalls_per_request",
     .label = "syscalls",
     .short_name = "syscalls",
     .kind = MetricKind::count,
     .votes = Votes::always,
     .margin = 0.05,
     .counting = {.counter = Counter::syscalls}},
    // Instructions move a little with code layout and with the C library's choice of string routines.
    {.key = "instructions_per_request",
     .label = "instructions",
     .kind = MetricKind::count,
     .counting = {.counter = Counter::instructions,
                  .steady_within = {.absolute = 2, .relative = 0.0003},
                  .budget_step = 1,
                  .budget_room = 0.01,
                  .depends_on_toolchain = true}},
});

static_assert(std::ranges::none_of(metric_table,
                                   [](const MetricRow& row) {
                                       return (row.budgeted || row.kind == MetricKind::count) &&
                                              row.better == Better::bigger;
                                   }),
              "a budget is an upper limit, so what can have one must be better when smaller");

static_assert(std::ranges::all_of(metric_table,
                                  [](const MetricRow& row) {
                                      return row.kind == MetricKind::count || row.paired ||
                                             (!row.budgeted && row.votes == Votes::never);
                                  }),
              "a timing is judged by pairs, so one with a budget or a vote must be paired");

/// A key that is not in the table does not compile.
consteval const MetricRow* row_of(std::string_view key) {
    return &metric_table.at(std::ranges::find(metric_table, key, &MetricRow::key) - metric_table.begin());
}

}  // namespace

constinit const Metric Metric::cpu_ns_per_request{row_of("cpu_ns_per_request")};
constinit const Metric Metric::requests_per_second{row_of("requests_per_second")};
constinit const Metric Metric::unloaded_latency_p50_us{row_of("unloaded_latency_p50_us")};
constinit const Metric Metric::latency_p50_us{row_of("latency_p50_us")};
constinit const Metric Metric::latency_p99_us{row_of("latency_p99_us")};
constinit const Metric Metric::goodput_per_second{row_of("goodput_per_second")};
constinit const Metric Metric::recovery_ms{row_of("recovery_ms")};
constinit const Metric Metric::allocations_per_request{row_of("allocations_per_request")};
constinit const Metric Metric::allocated_bytes_per_request{row_of("allocated_bytes_per_request")};
constinit const Metric Metric::unfreed_bytes_per_request{row_of("unfreed_bytes_per_request")};
constinit const Metric Metric::loaded_allocations_per_request{row_of("loaded_allocations_per_request")};
constinit const Metric Metric::syscalls_per_request{row_of("syscalls_per_request")};
constinit const Metric Metric::instructions_per_request{row_of("instructions_per_request")};

const std::vector<Metric>& Metric::all() {
    static const std::vector<Metric> metrics = [] {
        std::vector<Metric> each;
        each.reserve(metric_table.size());
        for (const MetricRow& row : metric_table) each.push_back(Metric{&row});
        return each;
    }();
    return metrics;
}

std::optional<Metric> Metric::find(std::string_view key) {
    const auto* row = std::ranges::find(metric_table, key, &MetricRow::key);
    return row == metric_table.end() ? std::nullopt : std::optional{Metric{row}};
}

std::size_t Metric::index() const {
    return row_ - metric_table.data();
}

std::vector<Metric> metrics_where(bool (*wanted)(Metric), std::vector<Metric> leading) {
    for (const Metric metric : Metric::all()) {
        if (std::ranges::count(leading, metric) == 0) leading.push_back(metric);
    }
    std::erase_if(leading, [&](Metric metric) { return !wanted(metric); });
    return leading;
}

const std::vector<Metric>& paired_metrics() {
    static const std::vector<Metric> paired = metrics_where([](Metric metric) { return metric->paired; });
    return paired;
}

}  // namespace layerbench
