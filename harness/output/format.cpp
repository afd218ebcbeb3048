#include "harness/output/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerbench {
namespace {

std::string with_separators(double value) {
    std::string digits = fmt::format("{:.0f}", std::abs(value));
    for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
    return value <= -0.5 ? "-" + digits : digits;
}

std::size_t width_of(std::string_view text) {
    return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

std::string format_time(double ns) {
    const double size = std::abs(ns);
    const auto [value, unit] = size >= 999.5e6   ? std::pair{ns / 1e9, "s"}
                               : size >= 999.5e3 ? std::pair{ns / 1e6, "ms"}
                                                 : std::pair{ns / 1e3, "µs"};
    return fmt::format("{:.{}f} {}", value,
                       std::abs(value) >= 99.95   ? 0
                       : std::abs(value) >= 9.995 ? 1
                                                  : 2,
                       unit);
}

std::string format_share(double share) {
    if (share == 0 || share == 1) return share == 0 ? "0%" : "100%";
    if (share > 0 && share < 0.0005) return "<0.1%";
    return share < 1 && share > 0.9995 ? ">99.9%" : fmt::format("{:.1f}%", share * 100);
}

std::string format_bytes(double bytes) {
    return std::abs(bytes) < 1e6 ? fmt::format("{:.0f} kB", bytes / 1e3)
                                 : fmt::format("{:.1f} MB", bytes / 1e6);
}

std::string format_bar(double share, unsigned cells) {
    if (!(share > 0)) return {};
    const long halves = std::max(1L, std::lround(2 * cells * std::min(share, 1.0)));
    std::string bar;
    for (long i = 0; i < halves / 2; ++i) bar += "█";
    return halves % 2 == 1 ? bar + "▌" : bar;
}

std::string format_spread(const Figures& figures) {
    const auto rate = figures.find(Metric::requests_per_second);
    if (rate == figures.end() || !rate->second.value || !rate->second.min || !rate->second.max) return {};
    if (rate->second.min == rate->second.max) return {};  // One round has no spread to show.
    return fmt::format("±{:.0f}%", (*rate->second.max - *rate->second.min) / 2 / *rate->second.value * 100);
}

std::string format_count(double value) {
    if (std::abs(value) >= 1000 || value == std::round(value)) return with_separators(value);
    if (std::abs(value) < 0.01)  // Never rounded to 0.
        return fmt::format("{:.{}f}", value, static_cast<int>(std::ceil(-std::log10(std::abs(value)))));
    std::string text = fmt::format("{:.2f}", value);
    if (text.ends_with('0') && !text.ends_with(".00")) text.pop_back();
    return text;
}

std::string format_difference(double value) {
    return (value > 0 ? "+" : "") + format_count(value);
}

std::string format_change(double ratio) {
    const double percent = (ratio - 1) * 100;
    return fmt::format("{:+.{}f}%", std::abs(percent) < 0.05 ? 0 : percent, std::abs(percent) >= 100 ? 0 : 1);
}

std::string format_interval(const std::optional<Interval>& interval) {
    return interval ? format_change(interval->low) + " to " + format_change(interval->high) : "";
}

std::string format_value(Metric metric, double value) {
    switch (metric->unit) {
        case Unit::nanoseconds: return format_time(value);
        case Unit::microseconds: return format_time(value * 1e3);
        case Unit::milliseconds: return fmt::format("{:.0f} ms", value);
        case Unit::per_second:
            return std::abs(value) < 100
                       ? fmt::format("{:.1f}", value)
                       : with_separators(std::abs(value) < 1e4 ? value : std::round(value / 100) * 100);
        case Unit::memory:
            return std::abs(value) < 999.5   ? fmt::format("{:.0f} B", std::round(value) + 0.0)
                   : std::abs(value) < 99950 ? fmt::format("{:.1f} kB", value / 1e3)
                                             : format_bytes(value);
        case Unit::count:
        case Unit::bytes: break;
    }
    return format_count(value);
}

std::string format_figure(const Figures& figures, Metric metric) {
    const auto value = value_of(figures, metric);
    if (!value) return no_figure;
    if (metric.is_check() && figures.at(metric).at_least) return "over " + format_value(metric, *value);
    return (figures.at(metric).steady == false ? "~" : "") + format_value(metric, *value);
}

std::string label_of(Metric metric) {
    return std::string{metric->label};
}

std::vector<Metric> present_in(const std::vector<ServerResult>& servers, std::vector<Metric> metrics) {
    std::erase_if(metrics, [&](Metric metric) {
        return std::ranges::none_of(
            servers, [&](const ServerResult& server) { return server.metrics.contains(metric); });
    });
    return metrics;
}

std::string in_a_row(std::vector<std::string> names) {
    if (names.size() < 2) return names.empty() ? "" : names.front();
    const std::string last = names.back();
    names.pop_back();
    return fmt::format("{} and {}", fmt::join(names, ", "), last);
}

std::string counted(std::size_t count, const std::string& noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_requests(const Conditions& c) {
    const bool has_method = c.protocol == ProtocolKind::http1 || c.protocol == ProtocolKind::h2;
    std::string text = c.requests.size() > 1 ? "a mix of " + counted(c.requests.size(), "route")
                       : has_method          ? c.method + " " + c.path
                                             : c.path;
    if (c.protocol != ProtocolKind::http1) text += fmt::format(" · {}", title_of(c.protocol));
    return text + (c.tls ? " · TLS" : "") + (c.unix_socket ? " · Unix socket" : "");
}

std::string describe_tls(const TlsFacts& tls) {
    return fmt::format("{}, {}, {}{}key {}, {} record{} a reply, {}", tls.version, tls.cipher, tls.group,
                       tls.group.empty() ? "" : ", ", tls.key, format_count(tls.records_per_reply),
                       tls.records_per_reply == 1 ? "" : "s",
                       tls.resumes ? "resumes sessions" : "resumes no session");
}

std::string tls_line(const ServerSamples& server) {
    return server.tls ? fmt::format("{:{}}  {}\n", "", server.name.size(), describe_tls(*server.tls)) : "";
}

std::string describe_load(const Conditions& c) {
    std::string text = fmt::format("{} · {}", describe_requests(c), counted(c.connections, "connection"));
    if (c.streams > 1) text += " of " + counted(c.streams, "stream");
    if (c.pipeline > 1) text += fmt::format(" · pipeline {}", c.pipeline);
    if (c.requests_per_connection)
        text += " · " + counted(*c.requests_per_connection, "request") + " on each";
    if (c.rate_per_second) text += fmt::format(" · {} req/s offered", format_count(*c.rate_per_second));
    if (c.arrivals == Arrivals::poisson) text += " · Poisson arrivals";
    if (!c.load_via.empty()) text += " · " + counted(c.load_via.size(), "remote generator");
    return text + " · " + counted(c.threads, "reactor");
}

std::string describe_outcome(const loadgen::Reply& reply, ProtocolKind protocol) {
    if (protocol == ProtocolKind::websocket)
        return header_in(reply, "content-type") == "text/plain" ? "a text message" : "a binary message";
    return loadgen::status_text(protocol == ProtocolKind::grpc && reply.status == 200 ? 0 : reply.status);
}

std::string describe_plan(const RotationPlan& plan) {
    return fmt::format(
        "{}in slices of {:.0f} ms{}",
        plan.volley_connections > 0 ? fmt::format("in volleys of {} and ", plan.volley_connections) : "",
        plan.slice_ms, plan.alone ? ", by turns" : "");
}

std::string describe_site(const Site& site) {
    return site.location + (site.function.empty() ? "" : " in " + site.function) +
           (site.via.empty() ? "" : ", via " + site.via) +
           (site.called_from.empty() ? "" : ", from " + site.called_from);
}

std::string describe_syscalls(const ServerResult& server) {
    std::string text;
    for (const auto& [name, count] : server.syscalls)
        text += (text.empty() ? "" : ", ") + name + " " + format_count(count);
    return text;
}

std::string format_table(const std::vector<Row>& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i]));
    }
    std::string table;
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (widths[i] == 0) continue;
            const std::string padding(widths[i] - width_of(row[i]), ' ');
            line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
        }
        table += line.erase(line.find_last_not_of(' ') + 1) + '\n';
    }
    return table;
}

}  // namespace layerbench
