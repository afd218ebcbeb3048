#pragma once

#include <boost/asio/write.hpp>
#include <limits>
#include <string_view>

#include "servers/socket.hpp"

namespace layerbench::servers {

/// Offers the socket all the bytes at once, as Beast does. Asio's own habit is 64 KiB to a syscall.
template <typename Stream, typename Handler>
void write_whole(Stream& socket, std::string_view bytes, Handler&& when_done) {
    boost::asio::async_write(
        socket, boost::asio::buffer(bytes),
        [](const ErrorCode& error, std::size_t) {
            return error ? 0 : std::numeric_limits<std::size_t>::max();
        },
        std::forward<Handler>(when_done));
}

}  // namespace layerbench::servers
