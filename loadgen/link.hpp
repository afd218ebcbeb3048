#pragma once

#include <optional>
#include <string>
#include <vector>

namespace layerbench::loadgen {

enum class ProtocolKind { http1, h2, grpc, websocket };

inline bool runs_on_http2(ProtocolKind protocol) {
    return protocol == ProtocolKind::h2 || protocol == ProtocolKind::grpc;
}

/// The client's side of TLS. Files are named and not held, so that no key is ever sent to a remote generator.
struct TlsSettings {
    std::string sni = "localhost";                 ///< Empty for none.
    std::optional<std::vector<std::string>> alpn;  ///< The protocol's own name when absent.
    std::string ca_file;                           ///< Without one, any certificate is accepted.
    std::string client_cert;
    std::string client_key;
    bool resumption = false;  ///< A connection that is opened again offers its last session.
};

/// What a connection speaks.
struct Link {
    ProtocolKind protocol = ProtocolKind::http1;
    std::optional<TlsSettings> tls;
    bool binary = false;     ///< WebSocket: messages are not sent as text.
    unsigned greetings = 0;  ///< WebSocket: messages that the server sends first, unasked.

    /// Whether a connection costs a good deal more to open than TCP alone does.
    [[nodiscard]] bool has_handshake() const { return tls || protocol != ProtocolKind::http1; }
};

/// What a TLS handshake settled on, by OpenSSL's names.
struct TlsTerms {
    std::string version;
    std::string cipher;
    std::string group;  ///< Of the key exchange.
    std::string key;    ///< The certificate's, such as P-256 or RSA-2048.
    std::string alpn;
};

}  // namespace layerbench::loadgen
