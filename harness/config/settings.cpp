#include "harness/config/settings.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/listeners.hpp"
#include "loadgen/url.hpp"
#include "probe/header_text.hpp"

namespace layerbench {
namespace {

using Text = std::string_view;

bool has_control(Text text) {
    return std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\t'; });
}

GeneratorKind parse_generator(Text text) {
    const auto kind = from_name<GeneratorKind>(lowered(trimmed(text)));
    if (!kind) throw BadValue{fmt::format("must be wrk or builtin, not \"{}\"", text)};
    return *kind;
}

Arrivals parse_arrivals(Text text) {
    const auto arrivals = from_name<Arrivals>(lowered(trimmed(text)));
    if (!arrivals) throw BadValue{fmt::format("must be even or poisson, not \"{}\"", text)};
    return *arrivals;
}

ProtocolKind parse_protocol(Text text) {
    static const std::map<std::string, std::string> aliases{
        {"http", "http/1.1"}, {"http1", "http/1.1"}, {"http1.1", "http/1.1"}, {"h1", "http/1.1"},
        {"h2c", "h2"},        {"http2", "h2"},       {"http/2", "h2"},        {"ws", "websocket"}};
    const std::string name = lowered(trimmed(text));
    if (const auto known = protocol_named(aliases.contains(name) ? aliases.at(name) : name)) return *known;
    if (name == "h3" || name == "http3" || name == "http/3" || name == "quic")
        throw BadValue{
            "cannot be HTTP/3: layerbench does not speak QUIC. Measure the server's TCP listener, with h2."};
    throw BadValue{fmt::format("must be http/1.1, h2, grpc or websocket, not \"{}\"", text)};
}

}  // namespace

const std::map<std::string, LoadSetting>& load_settings() {
    static const std::map<std::string, LoadSetting> settings{
        {"connections",
         {"Open connections (64, or as many as the server can serve)",
          [](LoadSpec& load, Text v) {
              load.connections = parse_count(v, 1, 25'000);
              load.connections_given = true;
          }}},
        {"pipeline",
         {"Requests sent at once on a connection (1)",
          [](LoadSpec& load, Text v) { load.pipeline = parse_count(v, 1, 1024); }}},
        {"requests_per_connection",
         {"Close each connection after this many, and open another (no limit)",
          [](LoadSpec& load, Text v) {
              load.requests_per_connection = trimmed(v) == "unlimited" ? 0 : parse_count(v, 1, 1'000'000'000);
          }}},
        {"protocol",
         {"http/1.1, h2, grpc or websocket (http/1.1)",
          [](LoadSpec& load, Text v) { load.connection.protocol = parse_protocol(v); }, true}},
        {"streams",
         {"Requests in flight on one h2 or grpc connection (1)",
          [](LoadSpec& load, Text v) { load.connection.streams = parse_count(v, 1, 1024); }, true}},
        {"tls",
         {"Speak TLS (if the port does)", [](LoadSpec& load, Text v) { load.connection.tls = parse_flag(v); },
          true}},
        {"threads",
         {"The server's reactors: {threads} in its command (1)",
          [](LoadSpec& load, Text v) { load.threads = parse_count(v, 1, 1024); }}},
        {"load_threads",
         {"The generator's threads (as many as the server's, if CPUs allow)",
          [](LoadSpec& load, Text v) { load.load_threads = parse_count(v, 1, 1024); }}},
        {"duration",
         {"Length of one turn (2s)",
          [](LoadSpec& load, Text v) { load.duration = parse_duration(v, 10ms, longest_time); }}},
        {"repeats",
         {"Rounds of turns (5)", [](LoadSpec& load, Text v) { load.repeats = parse_count(v, 1, 1000); }}},
        {"generator",
         {"For turns: wrk or builtin (wrk, where it can do the job)",
          [](LoadSpec& load, Text v) { load.generator = parse_generator(v); }}},
        {"rate",
         {"For turns and for latency: offer this many requests a second (as many as the server takes)",
          [](LoadSpec& load, Text v) { load.rate = parse_count(v, 1, 100'000'000); }}},
        {"arrivals",
         {"At a fixed rate: even, or poisson for random gaps (even; for capacity, poisson)",
          [](LoadSpec& load, Text v) { load.arrivals = parse_arrivals(v); }}},
        {"timeout",
         {"Longest wait for one reply (10s)",
          [](LoadSpec& load, Text v) { load.timeout = parse_duration(v, 100ms, longest_time); }}},
        {"server_cpus",
         {"CPUs for the server, such as 2-3",
          [](LoadSpec& load, Text v) { load.server_cpus = parse_cpu_list(v); }}},
        {"load_cpus",
         {"CPUs for the generator, such as 0,1",
          [](LoadSpec& load, Text v) { load.load_cpus = parse_cpu_list(v); }}},
    };
    return settings;
}

std::string option_for(const std::string& key) {
    return "--" + replace_all(key, "_", "-");
}

std::string parse_method(Text text) {
    std::string method{trimmed(text)};
    if (!probe::is_token(method))
        throw BadValue{fmt::format("must be one word, such as GET or POST, not \"{}\"", text)};
    for (char& c : method) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    return method;
}

std::string parse_path(Text text) {
    const Text path = trimmed(text);
    if (has_control(path)) throw BadValue{"must not hold a line break or other control character"};
    if (!path.starts_with('/'))
        throw BadValue{fmt::format("must start with \"/\", which \"{}\" does not", path)};
    return std::string{path};
}

std::string parse_request_path(Text text) {
    const Text path = trimmed(text);
    const bool starts_with_name = !path.empty() && pieces_of(path)[0].kind == Piece::Kind::name;
    return starts_with_name && !has_control(path) ? std::string{path} : parse_path(path);
}

void set_header(RequestSpec& request, Text name, Text value) {
    if (lowered(name) == "transfer-encoding" && lowered(trimmed(value)) == "chunked") {
        request.is_chunked = true;
    } else {
        request.set_header(parse_header(name, value));
    }
}

void check_placeholder_name(const std::string& name) {
    if (toml_key(name) != name) throw BadValue{"must be named with letters, digits, - and _ alone"};
    if (name == "seq") throw BadValue{"cannot stand for {seq}, which layerbench sets. Choose another name."};
}

loadgen::Header parse_header(Text name, Text value) {
    if (!probe::is_token(name))
        throw BadValue{"is not a valid header name: it may hold no space, colon or line break"};
    if (has_control(value)) throw BadValue{"must not hold a line break or other control character"};
    const std::string lower = lowered(name);
    if (lower == "content-length" || lower == "transfer-encoding") {
        throw BadValue{"is worked out from the body. Remove it."};
    }
    return {std::string{name}, std::string{trimmed(value)}};
}

Url parse_url(Text text) {
    text = trimmed(text);
    if (text.starts_with("unix:")) {
        const std::string path =
            fs::absolute(text.substr(text.starts_with("unix:///") ? 7 : 5)).lexically_normal();
        if (path.size() > loadgen::longest_socket_path)
            throw BadValue{"has a path too long for a Unix socket"};
        return {.endpoint = {.path = path}, .scheme = "unix"};
    }
    const std::string whole = (loadgen::UrlParts{text}.origin.empty() ? "http://" : "") + std::string{text};
    const loadgen::UrlParts parts{whole};
    const auto origin = loadgen::parse_origin(parts.origin);
    const std::string scheme = origin ? origin->scheme : "";
    if (scheme != "http" && scheme != "https" && scheme != "ws" && scheme != "wss")
        throw BadValue{"is not a URL such as http://127.0.0.1:8080/. Check its scheme, host and port."};
    if (origin->has_user)
        throw BadValue{"must not hold a user. Give --header 'Authorization: Basic ${BASIC_AUTH}' instead."};
    const std::string& host = origin->host;
    Url url{.endpoint = {host == "localhost" ? "127.0.0.1" : host,
                         static_cast<std::uint16_t>(scheme == "https" || scheme == "wss" ? 443 : 80)},
            .authority = origin->authority,
            .scheme = scheme};
    in_addr parsed{};
    if (!url.endpoint.is_loopback() ||
        (host != "::1" && ::inet_pton(AF_INET, url.endpoint.address.c_str(), &parsed) != 1)) {
        throw BadValue{
            "must be on this host's loopback, as in http://127.0.0.1:8080/. Run layerbench beside the "
            "server."};
    }
    try {
        if (origin->port) url.endpoint.port = parse_port(*origin->port);
    } catch (const BadValue& bad) {
        throw BadValue{std::string{"has a bad port: it "} + bad.what()};
    }
    if (!parts.target.empty())
        url.path = parse_path((parts.target.starts_with('?') ? "/" : "") + std::string{parts.target});
    return url;
}

}  // namespace layerbench
