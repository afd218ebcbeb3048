#include "harness/load/wrk_load.hpp"

#include <fmt/format.h>

#include "harness/load/builtin_load.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/wrk.hpp"

namespace layerbench {
namespace {

using loadgen::Fault;

loadgen::WrkReport drive(Server& server, unsigned threads, Duration time) {
    loadgen::Workload workload = server.next_workload(0);
    workload.threads = threads;
    const MemoryFile script{loadgen::wrk_script()};
    const MemoryFile requests{wrk_requests(workload)};
    const auto duration = std::chrono::round<std::chrono::seconds>(time);
    const loadgen::Endpoint& endpoint = server.endpoint();
    auto arguments = wrk_arguments(endpoint, workload, duration, {script.path(), requests.path()});
    if (endpoint.network_of != 0 && endpoint.is_loopback())
        arguments.insert(arguments.begin(),
                         {"nsenter", fmt::format("--net=/proc/{}/ns/net", endpoint.network_of)});
    Process wrk{{.arguments = arguments,
                 .environment = {{loadgen::wrk_address_variable, server.endpoint().address}},
                 .cpus = server.setup().cpus.load}};
    for (const auto deadline = Clock::now() + duration + 30s; !wrk.wait(50ms) && Clock::now() < deadline;) {
        throw_if_interrupted();
        server.check_alive();
    }
    const std::string output = wrk.stop();
    server.check_alive();
    const auto report = loadgen::parse_wrk_report(output);
    if (!report) {
        server.problems().fail(ProblemCode::generator_failed, server.subject().name,
                               "wrk gave no report. Try --generator builtin.", output);
    }
    return *report;
}

void check_totals(Server& server, const loadgen::WrkReport& report) {
    const loadgen::Workload workload = server.workload();
    if (report.requests == 0) server.fail({Fault::Kind::stalled, "answered none of wrk's requests"});
    const loadgen::Expectation& expectation = workload.scenario.routes.front().expectation;
    const bool errors_expected = expectation.status >= 400;
    if (const auto wrong = errors_expected ? report.requests - report.status_errors : report.status_errors;
        wrong > 0) {
        server.fail({Fault::Kind::status, fmt::format("answered {} of {} requests with the wrong status",
                                                      wrong, report.requests)});
    }
    if (report.connect_errors > 0) {
        server.fail(
            {Fault::Kind::closed, fmt::format("refused {} of wrk's connections", report.connect_errors)});
    }
    if (!workload.scenario.is_one_request() || server.setup().traffic.routes.front().expect.body_varies)
        return;
    // Headers may differ a little, and each connection may stop in mid-reply.
    const loadgen::Fetched& recorded = server.subject().traits.replies.front().typical();
    const auto framing = static_cast<double>(recorded.raw.size() - recorded.reply.body_bytes);
    const auto requests = static_cast<double>(report.requests);
    const double least = 0.75 * framing + static_cast<double>(expectation.min_body_bytes);
    const double most = (1.25 * framing + 24 + static_cast<double>(expectation.max_body_bytes)) *
                        (1 + workload.connections / requests);
    if (const double mean = static_cast<double>(report.bytes) / requests; mean < least || mean > most) {
        server.fail({Fault::Kind::body, fmt::format("sent {:.0f} bytes a reply under load, and {} at first",
                                                    mean, recorded.raw.size())});
    }
}

bool cuts_off_tail(Server& server, const loadgen::WrkReport& report) {
    const Traits& traits = server.subject().traits;
    return report.timeouts > 0 || traits.slowest_reply > report.elapsed / 2 ||
           (!traits.requests_per_connection &&
            loadgen::leaves_out_most_waiting(report, server.workload().connections));
}

}  // namespace

void WrkLoad::warm_up(Duration time) {
    BuiltinLoad{server_}.warm_up(time);
}

LoadReport WrkLoad::run(const loadgen::Burst& burst) {
    server_.generator_interrupts().start();
    const loadgen::WrkReport wrk = drive(server_, threads_, burst.time);
    const Duration cpu = server_.generator_interrupts().with_interrupts(wrk.cpu);
    check_totals(server_, wrk);
    socket_errors_ += wrk.read_errors + wrk.write_errors;
    elapsed_ += wrk.elapsed;
    LoadReport report{
        .requests = wrk.requests,
        .elapsed = wrk.elapsed,
        .cpu = cpu,
        .cpu_outside_harness = wrk.cpu,
        .errors = {wrk.connect_errors, wrk.read_errors, wrk.write_errors, wrk.status_errors, wrk.timeouts},
        .client_bound = is_saturated(cpu, wrk.elapsed, threads_, server_.setup().cpus.load.size())};
    if (server_.setup().profile.load.pipeline > 1) {
        report.latency_unavailable = "wrk times whole batches of pipelined requests: use --generator builtin";
    } else if (cuts_off_tail(server_, wrk)) {
        report.latency_unavailable =
            "wrk leaves the slowest replies out of its percentiles: use --generator builtin";
        server_.note(ProblemCode::tail_censored,
                     "Some replies outlasted wrk's timeout or the turn, and it leaves those out. Use "
                     "--generator builtin.");
    } else if (!wrk.p50) {
        report.latency_unavailable = "wrk's percentiles were inconsistent: use --generator builtin";
    } else {
        report.p50 = wrk.p50;
        report.p99 = wrk.p99;
        report.p999 = wrk.p999;
    }
    return report;
}

void WrkLoad::finish() {
    const bool unexplained = socket_errors_ > 0 && !server_.subject().traits.requests_per_connection;
    const loadgen::Tally check = BuiltinLoad{server_}.tally({.time = unexplained ? elapsed_ : 20ms});
    if (unexplained && check.reconnects == 0)
        server_.fail({Fault::Kind::closed, fmt::format("broke {} of wrk's connections", socket_errors_)});
}

}  // namespace layerbench
