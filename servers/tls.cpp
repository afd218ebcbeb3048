#include "servers/tls.hpp"

#include "base/openssl.hpp"

namespace layerbench::servers {
namespace {

void require_taken(long result, const std::string& option, const std::string& value,
                   const std::string& remedy) {
    if (result != 1)
        throw std::runtime_error{"cannot use " + option + " " + value + ": " + take_openssl_error() + ". " +
                                 remedy};
}

/// `own` is the one protocol that the server speaks, with its length in front.
int choose_alpn(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                unsigned offered_size, void* own) {
    const auto* name = static_cast<const unsigned char*>(own);
    const int result = ::SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, name, name[0] + 1U,
                                               offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

struct Handshake {
    Handshake(Socket socket, const Doorway& doorway)
        : stream{std::move(socket), *doorway.tls},
          entry{std::in_place, doorway.roster, stream.next_layer().native_handle(), Roster::Rest::is_told} {}

    TlsStream stream;
    std::optional<Roster::Entry> entry;
};

}  // namespace

TlsContext make_tls_context(const Options& options) {
    const TlsOptions& tls = options.tls;
    TlsContext context{TlsContext::tls_server};
    SSL_CTX* native = context.native_handle();
    const std::string& key = tls.key.empty() ? tls.cert : tls.key;
    require_taken(::SSL_CTX_use_certificate_chain_file(native, tls.cert.c_str()), "--cert", tls.cert,
                  "Give a PEM file.");
    require_taken(::SSL_CTX_use_PrivateKey_file(native, key.c_str(), SSL_FILETYPE_PEM) == 1
                      ? ::SSL_CTX_check_private_key(native)
                      : 0,
                  "--key", key, "Give the certificate's key, as PEM.");
    ::SSL_CTX_set_dh_auto(native, 1);
    if (!tls.version.empty()) {
        const int version = tls.version == "TLSv1.2" ? TLS1_2_VERSION : TLS1_3_VERSION;
        ::SSL_CTX_set_min_proto_version(native, version);
        ::SSL_CTX_set_max_proto_version(native, version);
    }
    if (!tls.cipher.empty()) {
        const auto set =
            tls.cipher.starts_with("TLS_") ? ::SSL_CTX_set_ciphersuites : ::SSL_CTX_set_cipher_list;
        require_taken(set(native, tls.cipher.c_str()), "--cipher", tls.cipher,
                      "`openssl ciphers` lists them.");
    }
    if (std::string group = tls.group; !group.empty())
        require_taken(::SSL_CTX_ctrl(native, SSL_CTRL_SET_GROUPS_LIST, 0, group.data()), "--group", group,
                      "Try x25519.");
    ::SSL_CTX_set_alpn_select_cb(native, choose_alpn,
                                 const_cast<char*>(options.http2 ? "\x02h2" : "\x08http/1.1"));
    return context;
}

void shake_hands(Socket socket, const Doorway& doorway, std::function<void(TlsStream)> start) {
    auto handshake = std::make_shared<Handshake>(std::move(socket), doorway);
    handshake->entry->restart_deadline();
    handshake->stream.async_handshake(TlsStream::server,
                                      [handshake, start = std::move(start)](ErrorCode error) {
                                          handshake->entry.reset();
                                          if (!error) start(std::move(handshake->stream));
                                      });
}

}  // namespace layerbench::servers
