#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <vector>

#include "loadgen/content.hpp"
#include "loadgen/tally.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/user.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

/// Some connections of one user, which send and read only when they are told to. They stand for clients that
/// are slow, or that go away. A connection that ends is not opened again.
///
/// The calls that wait return whether they got what they waited for. Their `patience` is the longest time in
/// which nothing may move, and the workload's timeout bounds the whole.
class SteppedClients {
public:
    static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

    /// Each connection may have the workload's `pipeline` or `streams` unanswered at a time.
    SteppedClients(Endpoint endpoint, Workload workload);
    SteppedClients(SteppedClients&&) noexcept;
    ~SteppedClients();

    /// On a connection of its own, if the scenario has a login.
    bool log_in(Duration patience);

    /// Takes over the login of clients whose scenario has the same routes.
    void act_as(const SteppedClients& other);

    /// Opens more, one after another, so that a short listen backlog drops none.
    void connect(unsigned count);
    void connect_at_once(unsigned count);

    /// Waits for the end of any TLS handshakes.
    bool shake_hands(Duration patience);

    /// Gives so many requests to each of the first `clients`. Nothing is sent yet.
    void ask(unsigned route, unsigned requests = 1, std::size_t clients = all);

    /// The most bytes that any of them has yet to send.
    [[nodiscard]] std::size_t unsent();

    /// Each sends up to `most` bytes, and reads nothing. Returns whether any were taken.
    bool send(std::size_t most = all);

    /// Each sends an HTTP/1.1 request up to its body.
    void send_headers();

    /// Reads until each has had some bytes, and sends nothing more of its requests.
    bool await_bytes(Duration patience);

    /// Sends and reads until each has been answered, or has ended. With `leaves`, it is then closed.
    bool finish(Duration patience, bool leaves = false);

    /// Resets them all.
    void reset();

    /// The server reads an orderly end of each, and then finds that nobody listens. Each first sends up to
    /// `last_bytes`.
    void leave(std::size_t last_bytes = 0);

    /// `requests` are the right replies so far, and `fault` says how the first connection went wrong.
    [[nodiscard]] const Tally& tally() const { return tally_; }

private:
    struct Client;

    Client& add_client();
    bool run_until(const std::function<bool(Client&)>& is_done, Duration patience, std::size_t most_sent);
    bool flush(Client& client, std::size_t most);
    bool receive(Client& client);
    void account_for(Received& received, Client& client);
    void give_up(Client& client, Fault fault);

    Endpoint endpoint_;
    std::unique_ptr<const Workload> workload_;
    std::unique_ptr<const TlsClient> tls_;
    User user_;
    Order order_;
    Decoder decoder_;
    std::vector<char> buffer_;
    std::vector<std::unique_ptr<Client>> clients_;
    std::uint64_t login_sequence_ = 0;  ///< Its steps share it.
    Tally tally_;
};

}  // namespace layerbench::loadgen
