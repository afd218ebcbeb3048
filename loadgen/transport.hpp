#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "loadgen/tls.hpp"

namespace layerbench::loadgen {

struct Endpoint {
    std::string address = "127.0.0.1";  ///< Numeric, IPv4 or IPv6.
    std::uint16_t port = 0;
    std::string path;      ///< Of a Unix socket, in place of those.
    pid_t network_of = 0;  ///< A process in another network namespace, to which those belong.

    [[nodiscard]] bool is_loopback() const { return address.starts_with("127.") || address == "::1"; }
    [[nodiscard]] bool is_unix() const { return !path.empty(); }

    /// `address:port`, as it stands in a URL.
    [[nodiscard]] std::string authority() const;

    friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

inline constexpr std::size_t longest_socket_path = 107;

/// Whether we may make sockets in that process's network namespace.
bool may_enter_network_of(pid_t process);

/// Starts a connection on a non-blocking socket; a refusal shows in the first send or receive.
/// Closing the socket resets the connection, so that no port is left waiting in TIME_WAIT.
/// Loopback takes megabytes in one send. A narrow connection has Ethernet's segments and a small window, so
/// it takes about 50 kB.
Descriptor start_connecting(const Endpoint& endpoint, bool is_narrow = false);

/// Carries one connection's bytes over TCP or a Unix socket, with or without TLS. Only opening may block: a
/// Unix socket whose queue is full has no other way to wait.
class Transport {
public:
    /// What one read of the socket gave.
    struct Input {
        std::string_view bytes;
        bool has_ended = false;  ///< The connection, after these bytes.
        bool was_empty = false;  ///< Nothing had arrived.
        bool may_have_more = false;
        unsigned tls_records = 0;
    };

    /// It must not be moved while it is open.
    void open(const Endpoint& endpoint, const TlsClient* tls = nullptr, bool is_narrow = false);
    void close();

    static constexpr int most_tries_to_open = 200;

    /// Just after `open`: whether it is worth one of the tries to open it again. The kernel drops a
    /// connection that finds the listener's queue full, and would itself try again only after a second.
    [[nodiscard]] bool found_queue_full(int& tries_left) const;

    /// Closes it so that the server reads an orderly end, as from a client that has finished.
    void finish();

    [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

    /// What to poll.
    [[nodiscard]] int descriptor() const { return socket_.get(); }

    /// Null without TLS.
    [[nodiscard]] const TlsSession* tls() const { return tls_.get(); }
    [[nodiscard]] bool is_in_handshake() const { return tls_ && !tls_->is_established(); }

    /// Whether TLS has bytes of its own for the next `send`.
    [[nodiscard]] bool has_backlog() const { return tls_ && !tls_->output().empty(); }

    /// Returns how many bytes were taken. A broken connection takes none, and shows in `receive`.
    std::size_t send(std::string_view bytes);

    /// With TLS, `buffer` must hold several records.
    Input receive(std::span<char> buffer);

    /// Whether the server's kernel has acknowledged all that was sent.
    [[nodiscard]] bool is_all_delivered() const;

    /// At the connection's end: whether the server read all that was sent. Closing with input unread
    /// sends a reset.
    [[nodiscard]] bool was_all_read() const;

private:
    std::size_t send_raw(std::string_view bytes);
    Input receive_raw(std::span<char> buffer);

    Descriptor socket_;
    TlsTicket ticket_;
    std::unique_ptr<TlsSession> tls_;
    bool is_unix_ = false;
    bool was_reset_ = false;
};

/// Whether the endpoint answers a TLS hello with a TLS record.
bool speaks_tls(const Endpoint& endpoint);

}  // namespace layerbench::loadgen
