#include "loadgen/tls.hpp"

#include <fmt/format.h>
#include <openssl/ec.h>
#include <openssl/ssl.h>

#include <array>

#include "base/errors.hpp"
#include "base/openssl.hpp"

namespace layerbench::loadgen {
namespace {

std::string alpn_offer(const Link& link) {
    const std::vector<std::string> own{runs_on_http2(link.protocol) ? "h2" : "http/1.1"};
    std::string offer;
    for (const std::string& name : link.tls->alpn.value_or(own))
        offer += static_cast<char>(name.size()) + name;
    return offer;
}

/// OpenSSL's own reasons, such as "interrupted or cancelled" for a passphrase, would mislead.
void require_loaded(int result, std::string_view key, const std::string& file, std::string_view wanted) {
    if (result == 1) return;
    ::ERR_clear_error();
    throw UsageError{
        fmt::format("cannot use {} {}. It must be a readable PEM file with {}.", key, file, wanted)};
}

std::string name_of_key(const EVP_PKEY* key) {
    if (key == nullptr) return {};
    if (std::array<char, 64> curve{};
        ::EVP_PKEY_is_a(key, "EC") == 1 &&
        ::EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr) == 1) {
        const char* nist = ::EC_curve_nid2nist(::OBJ_txt2nid(curve.data()));
        return nist != nullptr ? nist : curve.data();
    }
    const std::string type = ::EVP_PKEY_get0_type_name(key);
    return type.starts_with("RSA") ? fmt::format("{}-{}", type, ::EVP_PKEY_get_bits(key)) : type;
}

}  // namespace

TlsClient::TlsClient(const Link& link)
    : settings_{link.tls.value()}, context_{::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free} {
    SSL_CTX* context = context_.get();
    if (context == nullptr) throw std::runtime_error{"cannot start OpenSSL: " + take_openssl_error()};
    ::SSL_CTX_set_read_ahead(context, 1);
    const std::string offer = alpn_offer(link);
    ::SSL_CTX_set_alpn_protos(context, reinterpret_cast<const unsigned char*>(offer.data()),
                              static_cast<unsigned>(offer.size()));
    if (settings_.resumption) {
        ::SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
        ::SSL_CTX_sess_set_new_cb(context, TlsSession::keep_ticket);
    }
    if (const std::string& file = settings_.ca_file; !file.empty()) {
        require_loaded(::SSL_CTX_load_verify_file(context, file.c_str()), "ca_file", file, "certificates");
        ::SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    }
    if (settings_.client_cert.empty()) return;
    const std::string& key = settings_.client_key.empty() ? settings_.client_cert : settings_.client_key;
    ::SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });  // Never prompt.
    require_loaded(::SSL_CTX_use_certificate_chain_file(context, settings_.client_cert.c_str()),
                   "client_cert", settings_.client_cert, "a certificate");
    require_loaded(::SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1
                       ? ::SSL_CTX_check_private_key(context)
                       : 0,
                   settings_.client_key.empty() ? "client_cert" : "client_key", key,
                   settings_.client_key.empty() ? "the key too, unless client_key names that"
                                                : "the key of that very certificate, and no passphrase");
}

/// OpenSSL reads from the session's input and writes to its output, with no buffer between.
BIO* TlsSession::new_pipe(TlsSession& session) {
    static const BIO_METHOD* const method = [] {
        BIO_METHOD* made = ::BIO_meth_new(BIO_TYPE_SOURCE_SINK, "layerbench");
        ::BIO_meth_set_read_ex(made, [](BIO* pipe, char* into, std::size_t room, std::size_t* read) {
            std::string_view& input = static_cast<TlsSession*>(::BIO_get_data(pipe))->input_;
            *read = input.copy(into, room);
            input.remove_prefix(*read);
            *read > 0 ? ::BIO_clear_retry_flags(pipe) : ::BIO_set_retry_read(pipe);
            return *read > 0 ? 1 : 0;
        });
        ::BIO_meth_set_write_ex(
            made, [](BIO* pipe, const char* bytes, std::size_t size, std::size_t* written) {
                static_cast<TlsSession*>(::BIO_get_data(pipe))->output_.append(bytes, *written = size);
                return 1;
            });
        ::BIO_meth_set_ctrl(made,
                            [](BIO*, int order, long, void*) { return order == BIO_CTRL_FLUSH ? 1L : 0L; });
        return made;
    }();
    BIO* pipe = ::BIO_new(method);
    ::BIO_set_data(pipe, &session);
    ::BIO_set_init(pipe, 1);
    return pipe;
}

int TlsSession::keep_ticket(SSL* ssl, SSL_SESSION* ticket) {
    static_cast<TlsSession*>(::BIO_get_data(::SSL_get_rbio(ssl)))->ticket_ = {ticket, ::SSL_SESSION_free};
    return 1;
}

TlsSession::TlsSession(const TlsClient& client, TlsTicket& ticket)
    : ssl_{::SSL_new(client.context_.get())}, ticket_{ticket} {
    if (ssl_ == nullptr) throw std::bad_alloc{};
    BIO* pipe = new_pipe(*this);
    ::SSL_set_bio(ssl_, pipe, pipe);
    if (std::string name = client.settings_.sni; !name.empty()) {
        ::SSL_ctrl(ssl_, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
        if (!client.settings_.ca_file.empty()) ::SSL_set1_host(ssl_, name.c_str());
    }
    if (ticket) ::SSL_set_session(ssl_, ticket.get());
    note_failure(::SSL_connect(ssl_));
}

TlsSession::~TlsSession() {
    ::SSL_set_shutdown(ssl_, SSL_SENT_SHUTDOWN);  // Or OpenSSL would spoil the ticket.
    ::SSL_free(ssl_);
}

void TlsSession::encrypt(std::string_view plain) {
    if (std::size_t written = 0; ::SSL_write_ex(ssl_, plain.data(), plain.size(), &written) != 1)
        note_failure(0);
}

TlsSession::Decrypted TlsSession::decrypt(std::string_view input, std::span<char> room) {
    input_ = input;
    std::size_t filled = 0;
    unsigned records = 0;
    for (std::size_t read = 0; !ended_ && (!input_.empty() || ::SSL_has_pending(ssl_) == 1);) {
        if (::SSL_read_ex(ssl_, room.data() + filled, room.size() - filled, &read) != 1) {
            note_failure(0);
            break;
        }
        filled += read;
        ++records;
    }
    input_ = {};
    established_ = established_ || ::SSL_is_init_finished(ssl_) == 1;
    return {{room.data(), filled}, records};
}

void TlsSession::note_failure(int result) {
    const int cause = ::SSL_get_error(ssl_, result);
    if (cause == SSL_ERROR_WANT_READ) return;
    ended_ = true;
    if (cause == SSL_ERROR_ZERO_RETURN) return;
    error_ = take_openssl_error();
    if (const long verdict = ::SSL_get_verify_result(ssl_);
        verdict != X509_V_OK && ::SSL_get_verify_mode(ssl_) != SSL_VERIFY_NONE)
        error_ += fmt::format(" ({})", ::X509_verify_cert_error_string(verdict));
}

void TlsSession::say_goodbye() {
    if (established_ && error_.empty() && ::SSL_shutdown(ssl_) < 0) ::ERR_clear_error();
}

bool TlsSession::was_resumed() const {
    return ::SSL_session_reused(ssl_) == 1;
}

TlsTerms TlsSession::terms() const {
    const unsigned char* alpn = nullptr;
    unsigned alpn_size = 0;
    ::SSL_get0_alpn_selected(ssl_, &alpn, &alpn_size);
    const char* group = ::SSL_group_to_name(ssl_, static_cast<int>(::SSL_get_negotiated_group(ssl_)));
    const X509* certificate = ::SSL_get0_peer_certificate(ssl_);
    return {.version = ::SSL_get_version(ssl_),
            .cipher = ::SSL_get_cipher_name(ssl_),
            .group = group != nullptr ? group : "",
            .key = name_of_key(certificate != nullptr ? ::X509_get0_pubkey(certificate) : nullptr),
            .alpn = {alpn, alpn + alpn_size}};
}

}  // namespace layerbench::loadgen
