#include "harness/model/metrics.hpp"

#include <algorithm>
#include <array>

#include "harness/model/client_metrics.hpp"

namespace layerbench {
namespace {

constexpr auto usual_rows = std::to_array<MetricRow>({
    {.key = "cpu_ns_per_request",
     .label = "CPU/request",
     .short_name = "cpu",
     .unit = Unit::nanoseconds,
     .votes = Votes::always,
     .why_it_suits = "it resolves changes of a few percent, which req/s and latency cannot",
     .timed = Timed::in_laps,
     .is_main = true,
     .budgeted = true},
    {.key = "sustained_cpu_ns_per_request",
     .label = "CPU/request, sustained",
     .short_name = "sustained-cpu",
     .unit = Unit::nanoseconds,
     .votes = Votes::always,
     .margin = 0.03,
     .why_it_suits = "it holds what volleys miss: rare costs, work in the background, and a full cache",
     .timed = Timed::in_life,
     .detail = true},
    {.key = "lifetime_cpu_ns_per_request",
     .label = "CPU/request, to shutdown",
     .unit = Unit::nanoseconds,
     .timed = Timed::in_old_age,
     .is_optional = true,
     .detail = true},
    // Each side has one instance of a dependency for the whole run, and two of those differ a little.
    {.key = "total_cpu_ns_per_request",
     .label = "CPU/request with dependencies",
     .short_name = "total-cpu",
     .unit = Unit::nanoseconds,
     .votes = Votes::always,
     .margin = 0.03,
     .why_it_suits = "work that is pushed onto a dependency is not saved",
     .timed = Timed::in_laps,
     .needs_dependencies = true,
     .is_optional = true,
     .detail = true},
    {.key = "requests_per_second",
     .label = "req/s",
     .short_name = "throughput",
     .unit = Unit::per_second,
     .better = Better::bigger,
     .votes = Votes::always,
     .margin = 0.10,
     .why_it_suits = "a change this large shows in throughput, whether it computes or waits",
     .timed = Timed::in_life,
     .is_main = true},
    {.key = "unloaded_latency_p50_us",
     .label = "p50 on one connection",
     .short_name = "latency",
     .unit = Unit::microseconds,
     .votes = Votes::always,
     .margin = 0.15,
     .why_it_suits = "it shows time spent waiting, which costs no CPU",
     .percentile = 0.5,
     .timed = Timed::in_laps,
     .is_main = true,
     .detail = true},
    {.key = "latency_p50_us",
     .label = "p50",
     .short_name = "p50",
     .unit = Unit::microseconds,
     .votes = Votes::when_chosen,
     .margin = 0.15,
     .percentile = 0.5,
     .timed = Timed::in_life},
    {.key = "latency_p99_us",
     .label = "p99",
     .short_name = "p99",
     .unit = Unit::microseconds,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "some requests wait far longer than the rest, and averages hide that",
     .percentile = 0.99,
     .least = 1000,
     .timed = Timed::in_life},
    {.key = "bytes_per_reply",
     .label = "bytes/reply",
     .short_name = "bytes",
     .unit = Unit::bytes,
     .votes = Votes::always,
     .margin = 0.10,
     .why_it_suits = "loopback carries them for next to nothing, and a real network does not",
     .least = 256,
     .timed = Timed::in_laps,
     .is_optional = true,
     .detail = true},
    {.key = "latency_p999_us",
     .label = "p99.9",
     .unit = Unit::microseconds,
     .percentile = 0.999,
     .detail = true},
    {.key = "capacity_per_second",
     .label = "capacity",
     .unit = Unit::per_second,
     .better = Better::bigger,
     .margin = 0.10,
     .detail = true},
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
     .margin = 0.05,
     .counting = {.parts_key = "allocations_by_site"}},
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
     .counting = {.counter = Counter::syscalls, .parts_key = "syscalls_by_name"}},
    {.key = "ring_operations_per_request",
     .label = "io_uring operations",
     .kind = MetricKind::count,
     .votes = Votes::always,
     .margin = 0.05,
     .detail = true,
     .counting = {.counter = Counter::syscalls, .only_where_found = true}},
    // Instructions move a little with code layout and with the C library's choice of string routines.
    {.key = "instructions_per_request",
     .label = "instructions",
     .kind = MetricKind::count,
     .counting = {.counter = Counter::instructions,
                  .steady_within = {.absolute = 2, .relative = 0.0003},
                  .budget_step = 1,
                  .budget_room = 0.01,
                  .depends_on_toolchain = true}},
    {.key = "context_switches_per_request",
     .label = "context switches",
     .kind = MetricKind::count,
     .detail = true,
     .counting = {.counter = Counter::switches, .steady_within = {.absolute = 0.02}, .budget_room = 0.25}},
    {.key = "lock_waits_per_request",
     .label = "lock waits under load",
     .kind = MetricKind::count,
     .detail = true,
     .counting = {.counter = Counter::locks}},
    // Where several checks find a change, the first decides. So causes come before their effects.
    {.key = "connections_held",
     .label = "connections served at once",
     .better = Better::bigger,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 1,
     .why_it_suits = "any further client waits until another leaves",
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::examine, .passes = 1}},
    {.key = "resident_growth_bytes_per_request",
     .label = "memory growth/request",
     .short_name = "leak",
     .unit = Unit::memory,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "memory that grows with every request runs out in the end",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::memory,
                  .step = CheckStep::age,
                  .least = 1,
                  .passes = 2,
                  .is_growth = true,
                  .example = "a leak of {} a request"}},
    {.key = "retained_bytes_per_connection",
     .label = "memory kept/closed connection",
     .unit = Unit::memory,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "memory that closed connections keep runs out in the end",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::churn, .least = 256, .is_growth = true}},
    {.key = "descriptors_gained",
     .label = "descriptors gained",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 1,
     .why_it_suits = "descriptors that pile up run out in the end",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::memory, .step = CheckStep::age, .least = 16, .passes = 2}},
    {.key = "threads_gained",
     .label = "threads gained",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 1,
     .why_it_suits = "threads that pile up run out in the end",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::memory, .step = CheckStep::age, .least = 16, .passes = 2}},
    {.key = "retained_descriptors_per_connection",
     .label = "descriptors kept/closed connection",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "descriptors that closed connections keep run out in the end",
     .budgeted = true,
     .detail = true,
     .checking =
         {.name = CheckName::connections, .step = CheckStep::churn, .least = 0.005, .is_growth = true}},
    {.key = "retained_threads_per_connection",
     .label = "threads kept/closed connection",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "threads that closed connections keep run out in the end",
     .budgeted = true,
     .detail = true,
     .checking =
         {.name = CheckName::connections, .step = CheckStep::churn, .least = 0.005, .is_growth = true}},
    {.key = "short_connection_failures",
     .label = "failures under short connections",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .why_it_suits = "one side stops serving clients that come and go, and the other does not",
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::churn, .least = 0.5}},
    {.key = "idle_connections_refused",
     .label = "idle connections not held",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "it limits how many clients can be connected at once",
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::crowd, .least = 200}},
    {.key = "resident_bytes_per_connection",
     .label = "memory/open connection",
     .heading = "mem/conn",
     .unit = Unit::memory,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "it limits how many clients can be connected at once",
     .budgeted = true,
     .checking = {.name = CheckName::connections,
                  .step = CheckStep::crowd,
                  .least = 1024,
                  .example = "{} more for each open connection"}},
    {.key = "resident_bytes",
     .label = "memory",
     .short_name = "memory",
     .unit = Unit::memory,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "it is what the warm server holds under load",
     .budgeted = true,
     .checking =
         {.name = CheckName::memory, .step = CheckStep::weigh, .least = 2e6, .example = "{} more memory"}},
    {.key = "peak_resident_bytes",
     .label = "peak memory",
     .unit = Unit::memory,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "a limit on memory must hold the peak",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::memory, .step = CheckStep::age, .least = 2e6, .passes = 2}},
    {.key = "cpu_ns_per_connection",
     .label = "CPU/connection",
     .heading = "CPU/conn",
     .unit = Unit::nanoseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "every new client pays it, and requests on kept connections do not show it",
     .budgeted = true,
     .checking = {.name = CheckName::connections,
                  .step = CheckStep::churn,
                  .least = 2000,
                  .is_remainder = true,
                  .example = "{} more CPU for each new connection"}},
    {.key = "cpu_ns_per_resumed_connection",
     .label = "CPU/resumed connection",
     .heading = "resumed",
     .unit = Unit::nanoseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "every client that comes back with a TLS session pays it",
     .budgeted = true,
     .checking = {.name = CheckName::connections,
                  .step = CheckStep::churn,
                  .least = 2000,
                  .is_remainder = true,
                  .needs_tls = true}},
    {.key = "allocations_per_connection",
     .label = "allocations/connection",
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.1,
     .why_it_suits = "every new client pays them, and requests on kept connections do not show them",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::count, .least = 2, .passes = 2}},
    {.key = "crowded_cpu_ns_per_request",
     .label = "CPU/request beside idle connections",
     .unit = Unit::nanoseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.05,
     .why_it_suits = "a request's cost should not depend on how many other clients are connected",
     .detail = true,
     .checking = {.name = CheckName::connections, .step = CheckStep::crowd}},
    {.key = "aged_cpu_ns_per_request",
     .label = "CPU/request with age",
     .unit = Unit::nanoseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.03,
     .why_it_suits = "a cost that rises with every request served has no limit",
     .detail = true,
     .checking = {.name = CheckName::ageing, .step = CheckStep::age, .example = "a drift of {} a request"}},
    {.key = "stall_us",
     .label = "stall in every second",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "whoever asks during a stall waits for all of it, and averages hide that",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls,
                  .step = CheckStep::quiet,
                  .least = 4000,
                  .example = "a stall of {} each second"}},
    {.key = "longest_stall_us",
     .label = "longest stall",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 2,
     .why_it_suits = "whoever asks during a stall waits for all of it, and averages hide that",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls, .step = CheckStep::quiet, .least = 40000}},
    {.key = "loaded_stall_us",
     .label = "stall under load",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 1,
     .why_it_suits = "whoever asks during a stall waits for all of it, and averages hide that",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls, .step = CheckStep::age, .least = 10000}},
    {.key = "latency_after_pause_us",
     .label = "first reply after a pause",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 1,
     .why_it_suits = "a quiet server makes its clients wait this long, and load hides that",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls, .step = CheckStep::quiet, .least = 1000}},
    {.key = "throttled_ms_per_second",
     .label = "throttled in each second",
     .unit = Unit::milliseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "a container that has used up its CPU quota answers nobody until the next period",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls, .step = CheckStep::quota, .least = 50}},
    {.key = "start_up_ms",
     .label = "start-up",
     .unit = Unit::milliseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.5,
     .why_it_suits = "every restart and every new replica waits for it",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::stalls, .step = CheckStep::start, .least = 100}},
    {.key = "first_byte_us",
     .label = "stream's first byte",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.25,
     .why_it_suits = "a stream that is held back is no stream, though it ends as soon",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::streams,
                  .step = CheckStep::stream,
                  .least = 2000,
                  .example = "a first byte {} later"}},
    {.key = "half_body_us",
     .label = "half of the stream",
     .unit = Unit::microseconds,
     .kind = MetricKind::check,
     .votes = Votes::always,
     .margin = 0.25,
     .why_it_suits = "a stream that is held back is no stream, though it ends as soon",
     .budgeted = true,
     .detail = true,
     .checking = {.name = CheckName::streams, .step = CheckStep::stream, .least = 2000}},
});

constexpr auto metric_table = [] {
    std::array<MetricRow, usual_rows.size() + client_rows.size()> rows;
    std::ranges::copy(client_rows, std::ranges::copy(usual_rows, rows.begin()).out);
    return rows;
}();

static_assert(std::ranges::none_of(metric_table,
                                   [](const MetricRow& row) {
                                       return (row.budgeted || row.kind == MetricKind::count) &&
                                              row.better == Better::bigger;
                                   }),
              "a budget is an upper limit, so what can have one must be better when smaller");

static_assert(std::ranges::all_of(metric_table,
                                  [](const MetricRow& row) {
                                      return row.kind != MetricKind::timing || row.timed != Timed::never ||
                                             (!row.budgeted && row.votes == Votes::never);
                                  }),
              "a timing is judged by rotations, so they must read one that has a budget or a vote");

/// A key that is not in the table does not compile.
consteval const MetricRow* row_of(std::string_view key) {
    return &metric_table.at(std::ranges::find(metric_table, key, &MetricRow::key) - metric_table.begin());
}

}  // namespace

constinit const Metric Metric::cpu_ns_per_request{row_of("cpu_ns_per_request")};
constinit const Metric Metric::sustained_cpu_ns_per_request{row_of("sustained_cpu_ns_per_request")};
constinit const Metric Metric::lifetime_cpu_ns_per_request{row_of("lifetime_cpu_ns_per_request")};
constinit const Metric Metric::bytes_per_reply{row_of("bytes_per_reply")};
constinit const Metric Metric::connections_held{row_of("connections_held")};
constinit const Metric Metric::requests_per_second{row_of("requests_per_second")};
constinit const Metric Metric::unloaded_latency_p50_us{row_of("unloaded_latency_p50_us")};
constinit const Metric Metric::latency_p50_us{row_of("latency_p50_us")};
constinit const Metric Metric::latency_p99_us{row_of("latency_p99_us")};
constinit const Metric Metric::latency_p999_us{row_of("latency_p999_us")};
constinit const Metric Metric::capacity_per_second{row_of("capacity_per_second")};
constinit const Metric Metric::goodput_per_second{row_of("goodput_per_second")};
constinit const Metric Metric::recovery_ms{row_of("recovery_ms")};
constinit const Metric Metric::allocations_per_request{row_of("allocations_per_request")};
constinit const Metric Metric::allocated_bytes_per_request{row_of("allocated_bytes_per_request")};
constinit const Metric Metric::unfreed_bytes_per_request{row_of("unfreed_bytes_per_request")};
constinit const Metric Metric::loaded_allocations_per_request{row_of("loaded_allocations_per_request")};
constinit const Metric Metric::syscalls_per_request{row_of("syscalls_per_request")};
constinit const Metric Metric::ring_operations_per_request{row_of("ring_operations_per_request")};
constinit const Metric Metric::instructions_per_request{row_of("instructions_per_request")};
constinit const Metric Metric::total_cpu_ns_per_request{row_of("total_cpu_ns_per_request")};
constinit const Metric Metric::resident_growth_bytes_per_request{row_of("resident_growth_bytes_per_request")};
constinit const Metric Metric::retained_bytes_per_connection{row_of("retained_bytes_per_connection")};
constinit const Metric Metric::descriptors_gained{row_of("descriptors_gained")};
constinit const Metric Metric::threads_gained{row_of("threads_gained")};
constinit const Metric Metric::retained_descriptors_per_connection{
    row_of("retained_descriptors_per_connection")};
constinit const Metric Metric::retained_threads_per_connection{row_of("retained_threads_per_connection")};
constinit const Metric Metric::resident_bytes_per_connection{row_of("resident_bytes_per_connection")};
constinit const Metric Metric::short_connection_failures{row_of("short_connection_failures")};
constinit const Metric Metric::idle_connections_refused{row_of("idle_connections_refused")};
constinit const Metric Metric::resident_bytes{row_of("resident_bytes")};
constinit const Metric Metric::peak_resident_bytes{row_of("peak_resident_bytes")};
constinit const Metric Metric::cpu_ns_per_connection{row_of("cpu_ns_per_connection")};
constinit const Metric Metric::cpu_ns_per_resumed_connection{row_of("cpu_ns_per_resumed_connection")};
constinit const Metric Metric::allocations_per_connection{row_of("allocations_per_connection")};
constinit const Metric Metric::crowded_cpu_ns_per_request{row_of("crowded_cpu_ns_per_request")};
constinit const Metric Metric::aged_cpu_ns_per_request{row_of("aged_cpu_ns_per_request")};
constinit const Metric Metric::stall_us{row_of("stall_us")};
constinit const Metric Metric::longest_stall_us{row_of("longest_stall_us")};
constinit const Metric Metric::loaded_stall_us{row_of("loaded_stall_us")};
constinit const Metric Metric::latency_after_pause_us{row_of("latency_after_pause_us")};
constinit const Metric Metric::throttled_ms_per_second{row_of("throttled_ms_per_second")};
constinit const Metric Metric::start_up_ms{row_of("start_up_ms")};
constinit const Metric Metric::first_byte_us{row_of("first_byte_us")};
constinit const Metric Metric::half_body_us{row_of("half_body_us")};
constinit const Metric Metric::slow_reader_wait_us{row_of("slow_reader_wait_us")};
constinit const Metric Metric::slow_reader_cpu_ns_per_reply{row_of("slow_reader_cpu_ns_per_reply")};
constinit const Metric Metric::slow_reader_resident_bytes{row_of("slow_reader_resident_bytes")};
constinit const Metric Metric::slow_sender_wait_us{row_of("slow_sender_wait_us")};
constinit const Metric Metric::slow_sender_cpu_ns_per_request{row_of("slow_sender_cpu_ns_per_request")};
constinit const Metric Metric::slow_sender_resident_bytes{row_of("slow_sender_resident_bytes")};
constinit const Metric Metric::abandoned_cpu_ns_per_request{row_of("abandoned_cpu_ns_per_request")};
constinit const Metric Metric::retained_bytes_per_hang_up{row_of("retained_bytes_per_hang_up")};
constinit const Metric Metric::retained_descriptors_per_hang_up{row_of("retained_descriptors_per_hang_up")};
constinit const Metric Metric::continue_wait_us{row_of("continue_wait_us")};
constinit const Metric Metric::offered_cpu_ns_per_request{row_of("offered_cpu_ns_per_request")};
constinit const Metric Metric::offered_bytes_per_reply{row_of("offered_bytes_per_reply")};
constinit const Metric Metric::offered_resident_bytes_per_connection{
    row_of("offered_resident_bytes_per_connection")};
constinit const Metric Metric::burst_wait_us{row_of("burst_wait_us")};
constinit const Metric Metric::burst_requests_unserved{row_of("burst_requests_unserved")};
constinit const Metric Metric::burst_recovery_us{row_of("burst_recovery_us")};
constinit const Metric Metric::cpu_ns_without_descriptors{row_of("cpu_ns_without_descriptors")};
constinit const Metric Metric::scaled_requests_per_second{row_of("scaled_requests_per_second")};
constinit const Metric Metric::scaled_cpu_ns_per_request{row_of("scaled_cpu_ns_per_request")};
constinit const Metric Metric::context_switches_per_request{row_of("context_switches_per_request")};
constinit const Metric Metric::lock_waits_per_request{row_of("lock_waits_per_request")};

const std::vector<CheckName>& all_checks() {
    using enum CheckName;
    static const std::vector<CheckName> all{timing, counts,  memory,  connections, ageing,
                                            stalls, streams, clients, scaling};
    return all;
}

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

const std::vector<Metric>& rotated_metrics() {
    static const std::vector<Metric> rotated =
        metrics_where([](Metric metric) { return metric->timed != Timed::never; });
    return rotated;
}

}  // namespace layerbench
