#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"
#include "loadgen/scenario.hpp"

// Numbers and names as people read them.
namespace layerbench {

inline constexpr const char* no_figure = "–";

std::string format_time(double ns);
/// A share from 0 to 1 as a percentage, which reads 0% or 100% only when it is exactly that.
std::string format_share(double share);
std::string format_bytes(double bytes);
/// A bar of up to `cells` characters, for a share from 0 to 1.
std::string format_bar(double share, unsigned cells);
/// Half the range of req/s over the rounds, as in "±3%"; or nothing.
std::string format_spread(const Figures& figures);

/// With thousands separators, and two decimals where the value is small and not whole.
std::string format_count(double value);

/// A count with its sign.
std::string format_difference(double value);

/// A ratio as a signed percentage.
std::string format_change(double ratio);

/// "+3.2% to +5.0%", or nothing.
std::string format_interval(const std::optional<Interval>& interval);

std::string format_value(Metric metric, double value);
std::string format_figure(const Figures& figures, Metric metric);

std::string label_of(Metric metric);

/// Those of the metrics that any of the servers has.
std::vector<Metric> present_in(const std::vector<ServerResult>& servers, std::vector<Metric> metrics);

/// "1 pair", "2 pairs".
std::string counted(std::size_t count, const std::string& noun);

/// "a, b and c"
std::string in_a_row(std::vector<std::string> names);

/// "GET /path", or "a mix of 5 routes · HTTP/2 · TLS".
std::string describe_requests(const Conditions& conditions);

/// "TLSv1.3, TLS_AES_256_GCM_SHA384, x25519, key P-256, 1 record a reply, resumes sessions"
std::string describe_tls(const TlsFacts& tls);

/// The same, to stand below a server's name and command. Empty for one without TLS.
std::string tls_line(const ServerSamples& server);

/// "GET /path · 64 connections · 1 reactor"
std::string describe_load(const Conditions& conditions);

/// "status 200", "grpc-status 0 (OK)" or "a text message".
std::string describe_outcome(const loadgen::Reply& reply, ProtocolKind protocol);

/// "in volleys of 8 and in slices of 20 ms"
std::string describe_plan(const RotationPlan& plan);

/// "file:line in function, via library::function"
std::string describe_site(const Site& site);

/// "recvfrom 2, sendto 1"
std::string describe_syscalls(const ServerResult& server);

using Row = std::vector<std::string>;

/// Columns as wide as their widest cell. `alignment` has an 'l' or an 'r' for each.
std::string format_table(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace layerbench
