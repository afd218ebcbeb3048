#pragma once

#include <string>
#include <variant>

#include "loadgen/endpoint.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

inline constexpr std::uint64_t max_reply_bytes = std::uint64_t{64} << 20;

struct Fetched {
    Reply reply;      ///< With its headers and body.
    std::string raw;  ///< As it arrived, less any 1xx replies.
};

/// Sends the workload's request once, on a new connection. The reply is not checked.
std::variant<Fetched, Fault> fetch(const Endpoint& endpoint, const Workload& workload);

/// Whether the port answers the start of a TLS handshake with a TLS record.
bool speaks_tls(const Endpoint& endpoint);

}  // namespace layerbench::loadgen
