#include "harness/load/messages.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "base/text.hpp"
#include "base/time.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

using Message = boost::json::value;

template <typename T>
T field(const Message& message, const char* key) {
    return boost::json::value_to<T>(message.at(key));
}

// JSON holds only UTF-8, and a request or a body may be any bytes.
std::string bytes_at(const Message& message, const char* key) {
    return boost::algorithm::unhex(field<std::string>(message, key));
}

Duration time_at(const Message& message, const char* key) {
    return Duration{field<std::int64_t>(message, key)};
}

boost::json::array entries_of(const loadgen::Histogram& histogram) {
    boost::json::array entries;
    for (const auto& [value, count] : histogram.entries())
        entries.emplace_back(boost::json::array{value.count(), count});
    return entries;
}

loadgen::Histogram histogram_at(const Message& message, const char* key) {
    loadgen::Histogram histogram;
    for (const Message& entry : message.at(key).as_array())
        histogram.record(Duration{entry.at(0).to_number<std::int64_t>()},
                         entry.at(1).to_number<std::uint64_t>());
    return histogram;
}

}  // namespace

std::string own_boot_id() {
    return std::string{trimmed(try_read("/proc/sys/kernel/random/boot_id", 64).value_or(""))};
}

boost::json::object to_message(const Greeting& greeting) {
    return {{"protocol", greeting.protocol},
            {"token", greeting.token},
            {"boot_id", greeting.boot_id},
            {"cpus", greeting.cpus}};
}

Greeting greeting_in(const Message& message) {
    return {field<int>(message, "protocol"), field<std::string>(message, "token"),
            field<std::string>(message, "boot_id"), field<unsigned>(message, "cpus")};
}

boost::json::object to_message(const loadgen::Workload& workload) {
    using boost::algorithm::hex;
    const loadgen::Expectation& expected = workload.scenario.expectation;
    boost::json::object message{
        {"request", hex(workload.scenario.request.bytes)},
        {"sequence_offsets", boost::json::value_from(workload.scenario.request.sequence_offsets)},
        {"min_body_bytes", expected.min_body_bytes},
        {"max_body_bytes", expected.max_body_bytes},
        {"body_contains", hex(expected.body_contains)},
        {"failures", boost::json::value_from(expected.failures)},
        {"connections", workload.connections},
        {"pipeline", workload.pipeline},
        {"threads", workload.threads},
        {"requests_per_connection", workload.requests_per_connection},
        {"events", workload.scenario.events},
        {"timeout_ns", workload.timeout.count()}};
    if (expected.status) message["status"] = *expected.status;
    if (expected.body) message["body"] = hex(*expected.body);
    return message;
}

loadgen::Workload workload_in(const Message& message) {
    loadgen::Workload workload{
        .scenario = {.request = {bytes_at(message, "request"),
                                 field<std::vector<std::size_t>>(message, "sequence_offsets")},
                     .expectation = {.min_body_bytes = field<std::uint64_t>(message, "min_body_bytes"),
                                     .max_body_bytes = field<std::uint64_t>(message, "max_body_bytes"),
                                     .body_contains = bytes_at(message, "body_contains"),
                                     .failures = field<std::vector<int>>(message, "failures")},
                     .events = field<unsigned>(message, "events")},
        .connections = field<unsigned>(message, "connections"),
        .pipeline = field<unsigned>(message, "pipeline"),
        .threads = field<unsigned>(message, "threads"),
        .requests_per_connection = field<unsigned>(message, "requests_per_connection"),
        .timeout = time_at(message, "timeout_ns")};
    if (message.as_object().contains("status"))
        workload.scenario.expectation.status = field<int>(message, "status");
    if (message.as_object().contains("body")) workload.scenario.expectation.body = bytes_at(message, "body");
    const std::size_t length = workload.scenario.request.bytes.size();
    const auto outside = [length](std::size_t offset) {
        return offset > length || length - offset < loadgen::sequence_digits;
    };
    if (workload.connections == 0 || workload.threads == 0 ||
        std::ranges::any_of(workload.scenario.request.sequence_offsets, outside)) {
        throw std::invalid_argument{"the workload is impossible"};
    }
    return workload;
}

boost::json::object to_message(const loadgen::Burst& burst) {
    boost::json::object message{
        {"time_ns", burst.time.count()}, {"requests", burst.requests}, {"phase", burst.phase}};
    if (burst.rate) message["rate"] = *burst.rate;
    return message;
}

loadgen::Burst burst_in(const Message& message) {
    loadgen::Burst burst{.time = time_at(message, "time_ns"),
                         .requests = field<std::uint64_t>(message, "requests"),
                         .phase = field<double>(message, "phase")};
    if (message.as_object().contains("rate")) burst.rate = field<double>(message, "rate");
    return burst;
}

boost::json::object to_message(const loadgen::Tally& tally) {
    boost::json::object message{{"requests", tally.requests},
                                {"failures", tally.failures},
                                {"bytes", tally.bytes},
                                {"reconnects", tally.reconnects},
                                {"served_connections", tally.served_connections},
                                {"elapsed_ns", tally.elapsed.count()},
                                {"cpu_ns", tally.cpu.count()},
                                {"late", tally.late},
                                {"unsent", tally.unsent}};
    message["latency"] = entries_of(tally.latency);
    message["good_latency"] = entries_of(tally.good_latency);
    if (tally.fault) {
        message["fault"] = static_cast<int>(tally.fault->kind);
        message["fault_detail"] = boost::algorithm::hex(tally.fault->detail);
    }
    return message;
}

loadgen::Tally tally_in(const Message& message) {
    loadgen::Tally tally{.requests = field<std::uint64_t>(message, "requests"),
                         .failures = field<std::uint64_t>(message, "failures"),
                         .bytes = field<std::uint64_t>(message, "bytes"),
                         .reconnects = field<std::uint64_t>(message, "reconnects"),
                         .served_connections = field<unsigned>(message, "served_connections"),
                         .elapsed = time_at(message, "elapsed_ns"),
                         .cpu = time_at(message, "cpu_ns"),
                         .latency = histogram_at(message, "latency"),
                         .good_latency = histogram_at(message, "good_latency"),
                         .late = field<std::uint64_t>(message, "late"),
                         .unsent = field<std::uint64_t>(message, "unsent")};
    if (message.as_object().contains("fault")) {
        tally.fault = {static_cast<loadgen::Fault::Kind>(field<int>(message, "fault")),
                       bytes_at(message, "fault_detail")};
    }
    return tally;
}

}  // namespace layerbench
