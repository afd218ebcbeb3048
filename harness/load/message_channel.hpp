#pragma once

#include <boost/json/object.hpp>
#include <stdexcept>
#include <string>

#include "base/time.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// The other end has gone, or is not a layerbench that we understand.
class ChannelBroken : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A TCP connection between the harness and a generator. Each message is a line of JSON.
class MessageChannel {
public:
    /// Takes a socket that is connected, or on its way to being so.
    explicit MessageChannel(Descriptor socket);

    /// These two throw ChannelBroken.
    void send(const boost::json::object& message);
    /// Nothing if no whole message comes within `patience`.
    std::optional<boost::json::object> receive(Duration patience);

private:
    Descriptor socket_;
    std::string input_;
};

}  // namespace layerbench
