#pragma once

#include <array>

#include "harness/model/metrics.hpp"

// The rows of the checks `scaling` and `clients`, which metrics.cpp puts at the end of its table.
namespace layerbench {
namespace client_row {

/// What differs from one such row to the next.
struct Parts {
    std::string_view key;
    std::string_view label;
    Unit unit = Unit::count;
    double margin = 0;
    double least = 0;
    std::string_view why_it_suits;
    std::string_view example;
    bool budgeted = true;
    bool is_growth = false;
    Better better = Better::smaller;
};

constexpr MetricRow of(CheckStep step, const Parts& parts) {
    return {.key = parts.key,
            .label = parts.label,
            .unit = parts.unit,
            .better = parts.better,
            .kind = MetricKind::check,
            .votes = Votes::always,
            .margin = parts.margin,
            .why_it_suits = parts.why_it_suits,
            .budgeted = parts.budgeted,
            .detail = true,
            .checking = {.name = step == CheckStep::scale ? CheckName::scaling : CheckName::clients,
                         .step = step,
                         .least = parts.least,
                         .is_growth = parts.is_growth,
                         .example = parts.example}};
}

constexpr MetricRow failure(CheckStep step, std::string_view key, std::string_view label) {
    MetricRow row =
        of(step, {.key = key,
                  .label = label,
                  .least = 0.5,
                  .why_it_suits = "real clients do this every day, and only one side survives it"});
    row.checking.is_failure = true;
    return row;
}

/// A busy host holds a client up for some milliseconds by itself.
constexpr MetricRow wait(CheckStep step, std::string_view key, std::string_view label,
                         std::string_view why_it_suits, std::string_view example = {}) {
    return of(step, {key, label, Unit::microseconds, 1, 20'000, why_it_suits, example});
}

/// These rest on few requests.
constexpr MetricRow cpu(CheckStep step, std::string_view key, std::string_view label) {
    return of(step, {key, label, Unit::nanoseconds, 0.5, 10'000,
                     "real clients cause this work, and a quick, polite one never does"});
}

constexpr MetricRow memory(CheckStep step, std::string_view key, std::string_view label) {
    return of(step, {key, label, Unit::memory, 0.5, 32'000,
                     "it limits how many such clients can be served at once"});
}

}  // namespace client_row

inline constexpr auto client_rows = [] {
    using namespace client_row;
    using enum CheckStep;
    constexpr std::string_view holds_others_up = "one client on a bad network holds up the others";
    constexpr std::string_view piles_up = "what clients that hang up leave behind runs out in the end";
    return std::to_array<MetricRow>({
        of(scale, {.key = "scaled_requests_per_second",
                   .label = "req/s on several CPUs",
                   .unit = Unit::per_second,
                   .margin = 0.2,
                   .why_it_suits = "only there do its threads run at the same time",
                   .budgeted = false,
                   .better = Better::bigger}),
        of(scale, {.key = "scaled_cpu_ns_per_request",
                   .label = "CPU/request on several CPUs",
                   .unit = Unit::nanoseconds,
                   .margin = 0.25,
                   .why_it_suits = "only there do its threads run at the same time"}),

        failure(read_slowly, "slow_reader_failures", "failures under slow readers"),
        client_row::wait(read_slowly, "slow_reader_wait_us", "wait beside slow readers", holds_others_up,
                         "a wait of {} beside a slow client"),
        memory(read_slowly, "slow_reader_resident_bytes", "memory/slow reader"),
        cpu(read_slowly, "slow_reader_cpu_ns_per_reply", "CPU/reply to a slow reader"),

        failure(send_slowly, "slow_sender_failures", "failures under slow senders"),
        client_row::wait(send_slowly, "slow_sender_wait_us", "wait beside slow senders", holds_others_up),
        memory(send_slowly, "slow_sender_resident_bytes", "memory/slow sender"),
        cpu(send_slowly, "slow_sender_cpu_ns_per_request", "CPU/request of a slow sender"),

        failure(hang_up, "hang_up_failures", "failures under hang-ups"),
        of(hang_up, {.key = "retained_descriptors_per_hang_up",
                     .label = "descriptors kept/hang-up",
                     .margin = 0.5,
                     .least = 0.02,
                     .why_it_suits = piles_up,
                     .is_growth = true}),
        of(hang_up, {.key = "retained_bytes_per_hang_up",
                     .label = "memory kept/hang-up",
                     .unit = Unit::memory,
                     .margin = 0.5,
                     .least = 256,
                     .why_it_suits = piles_up,
                     .is_growth = true}),
        cpu(hang_up, "abandoned_cpu_ns_per_request", "CPU/abandoned request"),

        failure(expect, "continue_failures", "failures under Expect: 100-continue"),
        client_row::wait(expect, "continue_wait_us", "wait for 100 Continue",
                         "curl waits a second for it before each large upload"),

        failure(offer, "offered_failures", "failures with compression offered"),
        of(offer, {"offered_cpu_ns_per_request", "CPU/request with compression offered", Unit::nanoseconds,
                   0.25, 2000, "browsers always offer it"}),
        memory(offer, "offered_resident_bytes_per_connection", "memory/connection with compression offered"),
        of(offer, {"offered_bytes_per_reply", "bytes/reply with compression offered", Unit::memory, 0.1, 64,
                   "browsers always offer it"}),

        failure(burst, "burst_failures", "failures under a burst"),
        of(burst, {"burst_wait_us", "longest wait in a burst", Unit::microseconds, 1, 50'000,
                   "clients come all at once after every restart and every outage"}),
        of(burst, {"burst_requests_unserved", "requests not served in a burst", Unit::count, 0.25, 4,
                   "clients come all at once after every restart and every outage"}),
        of(burst, {"burst_recovery_us", "recovery from a burst", Unit::microseconds, 1, 50'000,
                   "a short overload should not outlast its cause"}),

        failure(run_out, "descriptor_failures", "failures without descriptors"),
        of(run_out, {"cpu_ns_without_descriptors", "CPU in 0.1 s without descriptors", Unit::nanoseconds, 1,
                     15e6, "a server that spins on accept starves the clients that it already has"}),
    });
}();

}  // namespace layerbench
