#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "loadgen/link.hpp"

namespace layerbench {

using loadgen::ProtocolKind;

struct ProtocolRow {
    ProtocolKind kind;
    std::string_view name;   ///< In profiles, options and results.
    std::string_view title;  ///< For people.
};

inline constexpr std::array<ProtocolRow, 4> protocol_rows{
    {{ProtocolKind::http1, "http/1.1", "HTTP/1.1"},
     {ProtocolKind::h2, "h2", "HTTP/2"},
     {ProtocolKind::grpc, "grpc", "gRPC"},
     {ProtocolKind::websocket, "websocket", "WebSocket"}}};

inline std::string_view name_of(ProtocolKind protocol) {
    return std::ranges::find(protocol_rows, protocol, &ProtocolRow::kind)->name;
}

inline std::string_view title_of(ProtocolKind protocol) {
    return std::ranges::find(protocol_rows, protocol, &ProtocolRow::kind)->title;
}

inline std::optional<ProtocolKind> protocol_named(std::string_view name) {
    const auto* row = std::ranges::find(protocol_rows, name, &ProtocolRow::name);
    return row == protocol_rows.end() ? std::nullopt : std::optional{row->kind};
}

/// What a server's TLS was found to be.
struct TlsFacts : loadgen::TlsTerms {
    double records_per_reply = 0;  ///< On one kept connection.
    bool resumes = false;          ///< A client that offers its last session is spared the full handshake.
};

}  // namespace layerbench
