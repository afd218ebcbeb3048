#include "harness/trial/wrk_turn.hpp"

#include <fmt/format.h>

#include "harness/system/interrupt.hpp"
#include "loadgen/wrk.hpp"

namespace layerbench {
namespace {

using loadgen::Fault;

loadgen::WrkReport drive(Server& server, const Conditions& conditions) {
    loadgen::Workload workload = server.workload();
    workload.threads = conditions.load_threads;
    const MemoryFile script{loadgen::wrk_script()};
    const MemoryFile request{workload.scenario.request.bytes};
    const auto duration = std::chrono::round<std::chrono::seconds>(from_seconds(conditions.duration_s));
    Process wrk{
        {.arguments = wrk_arguments(server.endpoint(), workload, duration, {script.path(), request.path()}),
         .cpus = server.bench.cpus.load}};
    for (const auto deadline = Clock::now() + duration + 30s; !wrk.wait(50ms) && Clock::now() < deadline;) {
        throw_if_interrupted();
        server.check_alive();
    }
    const std::string output = wrk.stop();
    server.check_alive();
    const auto report = loadgen::parse_wrk_report(output);
    if (!report) {
        server.bench.fail(ProblemCode::generator_failed, server.subject.name,
                          "wrk gave no report. Try --generator builtin.", output);
    }
    return *report;
}

void check_totals(Server& server, const loadgen::WrkReport& report) {
    const loadgen::Workload workload = server.workload();
    if (report.requests == 0) server.fail({Fault::Kind::stalled, "answered none of wrk's requests"});
    const bool errors_expected = workload.scenario.expectation.status >= 400;
    if (const auto wrong = errors_expected ? report.requests - report.status_errors : report.status_errors;
        wrong > 0) {
        server.fail({Fault::Kind::status, fmt::format("answered {} of {} requests with the wrong status",
                                                      wrong, report.requests)});
    }
    if (report.connect_errors > 0) {
        server.fail(
            {Fault::Kind::closed, fmt::format("refused {} of wrk's connections", report.connect_errors)});
    }
    if (server.bench.profile.expect.body_varies) return;
    // Headers may differ a little, and each connection may stop in mid-reply.
    const loadgen::Fetched& recorded = server.subject.traits.replies.back();
    const auto framing = static_cast<double>(recorded.raw.size() - recorded.reply.body_bytes);
    const auto requests = static_cast<double>(report.requests);
    const double least = 0.75 * framing + static_cast<double>(workload.scenario.expectation.min_body_bytes);
    const double most =
        (1.25 * framing + 24 + static_cast<double>(workload.scenario.expectation.max_body_bytes)) *
        (1 + workload.connections / requests);
    if (const double mean = static_cast<double>(report.bytes) / requests; mean < least || mean > most) {
        server.fail({Fault::Kind::body, fmt::format("sent {:.0f} bytes a reply under load, and {} at first",
                                                    mean, recorded.raw.size())});
    }
}

}  // namespace

Turn run_wrk(Server& server, const Conditions& conditions) {
    const loadgen::WrkReport report = drive(server, conditions);
    check_totals(server, report);
    Turn turn{
        .requests = report.requests,
        .wall_ns = in_ns(report.elapsed),
        .generator_cpu_ns = in_ns(report.cpu),
        .errors = {report.connect_errors, report.read_errors, report.write_errors, report.status_errors,
                   report.timeouts},
        .client_bound = server.bench.is_client_bound(report.cpu, report.elapsed, conditions.load_threads)};
    if (conditions.pipeline > 1) {
        turn.latency_unavailable = "wrk times whole batches of pipelined requests: use --generator builtin";
    } else if (report.timeouts > 0 || server.subject.traits.slowest_reply > report.elapsed / 2) {
        turn.latency_unavailable =
            "wrk leaves the slowest replies out of its percentiles: use --generator builtin";
        server.bench.note(
            ProblemCode::tail_censored, server.subject.name,
            "Some replies outlasted wrk's timeout, and it leaves those out. Use --generator builtin.");
    } else if (!report.p50) {
        turn.latency_unavailable = "wrk's percentiles were inconsistent: use --generator builtin";
    } else {
        turn.latency_p50_us = in_us(report.p50);
        turn.latency_p99_us = in_us(report.p99);
    }
    return turn;
}

void vouch_for_wrk(Server& server, const Turn& turn) {
    const std::uint64_t socket_errors = turn.errors.read + turn.errors.write;
    const bool unexplained = socket_errors > 0 && !server.subject.traits.requests_per_connection;
    const Duration time = unexplained ? from_seconds(turn.wall_ns / 1e9) : 20ms;
    const loadgen::Tally check = Client{server, Client::Load::full}.run({.time = time});
    if (unexplained && check.reconnects == 0) {
        server.fail({Fault::Kind::closed, fmt::format("broke {} of wrk's connections", socket_errors)});
    }
}

}  // namespace layerbench
