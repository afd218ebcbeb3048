#include "harness/load/messages.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "harness/load/message_fields.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

Duration time_at(const Message& message, const char* key) {
    return Duration{field<std::int64_t>(message, key)};
}

boost::json::array entries_of(const loadgen::Histogram& histogram) {
    boost::json::array entries;
    for (const auto& [value, count] : histogram.entries())
        entries.emplace_back(boost::json::array{value.count(), count});
    return entries;
}

loadgen::Histogram histogram_at(const Message& message, const char* key, loadgen::Histogram histogram = {}) {
    for (const Message& entry : message.at(key).as_array())
        histogram.record(Duration{entry.at(0).to_number<std::int64_t>()},
                         entry.at(1).to_number<std::uint64_t>());
    return histogram;
}

boost::json::object link_message(const loadgen::Link& link) {
    boost::json::object message{{"protocol", static_cast<int>(link.protocol)},
                                {"binary", link.binary},
                                {"greetings", link.greetings}};
    if (!link.tls) return message;
    const loadgen::TlsSettings& tls = *link.tls;
    message["tls"] = to_message(std::vector{tls.sni, tls.ca_file, tls.client_cert, tls.client_key});
    message["resumption"] = tls.resumption;
    if (tls.alpn) message["alpn"] = to_message(*tls.alpn);
    return message;
}

loadgen::Link link_in(const Message& message) {
    loadgen::Link link{.protocol = choice_at<loadgen::ProtocolKind>(message, "protocol"),
                       .binary = field<bool>(message, "binary"),
                       .greetings = field<unsigned>(message, "greetings")};
    if (!message.as_object().contains("tls")) return link;
    const std::vector<std::string> texts = texts_at(message, "tls");
    link.tls = {texts.at(0), std::nullopt, texts.at(1),
                texts.at(2), texts.at(3),  field<bool>(message, "resumption")};
    if (message.as_object().contains("alpn")) link.tls->alpn = texts_at(message, "alpn");
    return link;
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
    return {{"scenario", to_message(workload.scenario)},
            {"link", link_message(workload.link)},
            {"streams", workload.streams},
            {"connections", workload.connections},
            {"pipeline", workload.pipeline},
            {"threads", workload.threads},
            {"requests_per_connection", workload.requests_per_connection},
            {"timeout_ns", workload.timeout.count()},
            {"seed", workload.seed},
            {"first_user", workload.first_user}};
}

loadgen::Workload workload_in(const Message& message) {
    loadgen::Workload workload{.scenario = scenario_in(message.at("scenario")),
                               .link = link_in(message.at("link")),
                               .connections = field<unsigned>(message, "connections"),
                               .pipeline = field<unsigned>(message, "pipeline"),
                               .streams = field<unsigned>(message, "streams"),
                               .threads = field<unsigned>(message, "threads"),
                               .requests_per_connection = field<unsigned>(message, "requests_per_connection"),
                               .timeout = time_at(message, "timeout_ns"),
                               .seed = field<std::uint64_t>(message, "seed"),
                               .first_user = field<unsigned>(message, "first_user")};
    if (workload.connections == 0 || workload.threads == 0 || workload.streams == 0)
        throw std::invalid_argument{"the workload is impossible"};
    return workload;
}

boost::json::object to_message(const loadgen::Burst& burst) {
    boost::json::object message{{"time_ns", burst.time.count()},
                                {"requests", burst.requests},
                                {"phase", burst.phase},
                                {"volleys", burst.volleys}};
    if (burst.rate) message["rate"] = *burst.rate;
    if (burst.seed) message["seed"] = *burst.seed;
    if (burst.arrival_seed) message["arrival_seed"] = *burst.arrival_seed;
    return message;
}

loadgen::Burst burst_in(const Message& message) {
    loadgen::Burst burst{.time = time_at(message, "time_ns"),
                         .requests = field<std::uint64_t>(message, "requests"),
                         .volleys = field<unsigned>(message, "volleys"),
                         .phase = field<double>(message, "phase")};
    if (message.as_object().contains("rate")) burst.rate = field<double>(message, "rate");
    if (message.as_object().contains("seed")) burst.seed = field<std::uint64_t>(message, "seed");
    if (message.as_object().contains("arrival_seed"))
        burst.arrival_seed = field<std::uint64_t>(message, "arrival_seed");
    return burst;
}

boost::json::object to_message(const loadgen::Tally& tally) {
    boost::json::object message{{"requests", tally.requests},
                                {"failures", tally.failures},
                                {"bytes", tally.bytes},
                                {"reconnects", tally.reconnects},
                                {"replies_before_ends", tally.replies_before_ends},
                                {"may_have_timed_out", tally.may_have_timed_out},
                                {"dropped", tally.dropped},
                                {"secrets", to_message(tally.secrets)},
                                {"served_connections", tally.served_connections},
                                {"elapsed_ns", tally.elapsed.count()},
                                {"cpu_ns", tally.cpu.count()},
                                {"late", tally.late},
                                {"unsent", tally.unsent}};
    message["latency"] = entries_of(tally.latency);
    message["lateness"] = entries_of(tally.lateness);
    message["second_half"] = entries_of(tally.second_half);
    message["good_latency"] = entries_of(tally.good_latency);
    boost::json::array& routes = message["routes"].emplace_array();
    for (const loadgen::RouteTally& route : tally.routes)
        routes.emplace_back(boost::json::object{
            {"requests", route.requests}, {"resent", route.resent}, {"latency", entries_of(route.latency)}});
    if (tally.fault) {
        message["fault"] = static_cast<int>(tally.fault->kind);
        message["fault_detail"] = boost::algorithm::hex(tally.fault->detail);
        message["fault_request"] = boost::algorithm::hex(tally.fault->request);
        message["fault_route"] = tally.fault->route;
    }
    return message;
}

loadgen::Tally tally_in(const Message& message) {
    loadgen::Tally tally{.requests = field<std::uint64_t>(message, "requests"),
                         .failures = field<std::uint64_t>(message, "failures"),
                         .bytes = field<std::uint64_t>(message, "bytes"),
                         .reconnects = field<std::uint64_t>(message, "reconnects"),
                         .replies_before_ends = field<std::uint64_t>(message, "replies_before_ends"),
                         .may_have_timed_out = field<bool>(message, "may_have_timed_out"),
                         .dropped = field<std::uint64_t>(message, "dropped"),
                         .secrets = texts_at(message, "secrets"),
                         .served_connections = field<unsigned>(message, "served_connections"),
                         .elapsed = time_at(message, "elapsed_ns"),
                         .cpu = time_at(message, "cpu_ns"),
                         .latency = histogram_at(message, "latency"),
                         .good_latency = histogram_at(message, "good_latency"),
                         .late = field<std::uint64_t>(message, "late"),
                         .unsent = field<std::uint64_t>(message, "unsent"),
                         .lateness = histogram_at(message, "lateness", loadgen::Histogram::coarse()),
                         .second_half = histogram_at(message, "second_half", loadgen::Histogram::coarse())};
    for (const Message& route : message.at("routes").as_array()) {
        tally.routes.push_back({field<std::uint64_t>(route, "requests"),
                                field<std::uint64_t>(route, "resent"),
                                histogram_at(route, "latency", loadgen::Histogram::coarse())});
    }
    if (message.as_object().contains("fault")) {
        tally.fault = {.kind = choice_at<loadgen::Fault::Kind>(message, "fault"),
                       .detail = bytes_at(message, "fault_detail"),
                       .request = bytes_at(message, "fault_request"),
                       .route = field<unsigned>(message, "fault_route")};
    }
    return tally;
}

}  // namespace layerbench
