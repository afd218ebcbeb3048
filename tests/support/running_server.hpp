#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/system/process.hpp"
#include "loadgen/fetch.hpp"
#include "tests/support/paths.hpp"

namespace layerbench::testing {

/// Whether the condition comes true within half a minute.
bool eventually(const std::function<bool()>& condition);

/// A server that the test itself runs, on a free port given as PORT.
class RunningServer {
public:
    explicit RunningServer(const std::string& command);

    /// Also fails the test if a sanitizer spoke.
    ~RunningServer();

    [[nodiscard]] pid_t pid() const;

    loadgen::Endpoint endpoint;
    Process process;
};

/// A connection for sending any bytes at all.
class RawClient {
public:
    explicit RawClient(const loadgen::Endpoint& endpoint);

    /// Returns whether all was sent within the time.
    bool send(std::string_view bytes, Duration patience = 30s);
    void finish_sending();

    /// Nothing when the connection ends first.
    std::optional<loadgen::Reply> reply(bool to_head = false);

    /// Whether the server closes the connection without sending another byte.
    bool ends();

    /// Waits for more bytes, and keeps them for `reply`. Returns false if the connection ends instead.
    bool receive();

private:
    Descriptor socket_;
    std::string input_;
};

std::string get(const std::string& path, const std::string& headers = "");
std::string post(const std::string& path, const std::string& body);

/// One request on a new connection. Throws if there is no reply.
loadgen::Reply ask(const loadgen::Endpoint& endpoint, const std::string& request);

std::string header_of(const loadgen::Reply& reply, const std::string& name);

}  // namespace layerbench::testing
