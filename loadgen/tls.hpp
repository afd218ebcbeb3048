#pragma once

#include <openssl/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "loadgen/link.hpp"

struct ssl_session_st;

namespace layerbench::loadgen {

/// What one thread's connections share.
class TlsClient {
public:
    /// For a link that has TLS. Throws UsageError for a file that cannot be used.
    explicit TlsClient(const Link& link);

private:
    friend class TlsSession;

    TlsSettings settings_;
    std::shared_ptr<SSL_CTX> context_;
};

/// What a server gave a client to resume with. Null at first.
using TlsTicket = std::shared_ptr<ssl_session_st>;

/// One connection's TLS, as bytes. It owns no socket.
class TlsSession {
public:
    static constexpr std::size_t largest_record = std::size_t{17} * 1024;

    /// Its hello is in the output at once. With resumption it offers `ticket`, and keeps the next one there.
    TlsSession(const TlsClient& client, TlsTicket& ticket);
    TlsSession(TlsSession&&) = delete;
    ~TlsSession();

    [[nodiscard]] bool is_established() const { return established_; }

    /// Only once it is established.
    void encrypt(std::string_view plain);

    struct Decrypted {
        std::string_view plain;
        unsigned records = 0;  ///< That held it.
    };

    /// Takes in all of `input`. `room` must be larger than that by `largest_record`.
    Decrypted decrypt(std::string_view input, std::span<char> room);

    /// Adds an orderly end to the output.
    void say_goodbye();

    [[nodiscard]] std::string_view output() const { return output_; }
    void mark_sent(std::size_t bytes) { output_.erase(0, bytes); }

    /// Whether the server has said goodbye, or there was an error.
    [[nodiscard]] bool has_ended() const { return ended_; }
    [[nodiscard]] const std::string& error() const { return error_; }

    [[nodiscard]] bool was_resumed() const;
    [[nodiscard]] TlsTerms terms() const;

private:
    friend TlsClient;

    static BIO* new_pipe(TlsSession& session);
    static int keep_ticket(SSL* ssl, ssl_session_st* ticket);
    void note_failure(int result);

    SSL* ssl_;
    TlsTicket& ticket_;
    std::string_view input_;
    std::string output_;
    std::string error_;
    bool established_ = false;
    bool ended_ = false;
};

}  // namespace layerbench::loadgen
