#pragma once

#include <utility>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>

namespace layerbench::servers {

using Executor = boost::asio::io_context::executor_type;
/// TCP or Unix.
using Socket = boost::asio::basic_stream_socket<boost::asio::generic::stream_protocol, Executor>;
using ErrorCode = boost::system::error_code;

/// Takes over a new connection. Called on a reactor thread, so on several threads at once.
using AcceptHandler = std::function<void(Socket)>;

}  // namespace layerbench::servers
