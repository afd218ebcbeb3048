#include "servers/websocket.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/ssl.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace layerbench::servers {
namespace {

template <typename Stream>
class WebSocket : public std::enable_shared_from_this<WebSocket<Stream>> {
public:
    WebSocket(Stream stream, Service& service, Roster& roster)
        : stream_{std::move(stream)},
          entry_{roster, stream_.next_layer().lowest_layer().native_handle(), Roster::Rest::is_told},
          service_{service} {}

    void accept(const Request& upgrade, RequestLimits limits) {
        stream_.auto_fragment(false);  // Or each 4 KiB would be a frame and a write.
        stream_.read_message_max(limits.body_bytes);
        entry_.restart_deadline();
        stream_.async_accept(upgrade, [this, self = this->shared_from_this()](ErrorCode error) {
            if (!error) read();
        });
    }

private:
    void read() {
        entry_.set_busy(false);
        entry_.restart_deadline();
        buffer_.clear();
        stream_.async_read(buffer_, [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
            if (!error) write();
        });
    }

    void write() {
        entry_.set_busy(true);
        const Message reply = service_.answer(
            {{static_cast<const char*>(buffer_.data().data()), buffer_.size()}, stream_.got_text()});
        stream_.text(reply.is_text);
        stream_.async_write(boost::asio::buffer(reply.bytes),
                            [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
                                if (!error && !entry_.draining()) read();
                            });
    }

    boost::beast::websocket::stream<Stream, false> stream_;  // Without compression.
    Roster::Entry entry_;
    Service& service_;
    boost::beast::flat_buffer buffer_;
    std::unique_ptr<Attachment> attachment_ = service_.on_connection();
};

}  // namespace

void serve_websocket(Socket socket, const Request& upgrade, Service& service, RequestLimits limits,
                     Roster& roster) {
    std::make_shared<WebSocket<Socket>>(std::move(socket), service, roster)->accept(upgrade, limits);
}

void serve_websocket(TlsStream stream, const Request& upgrade, Service& service, RequestLimits limits,
                     Roster& roster) {
    std::make_shared<WebSocket<TlsStream>>(std::move(stream), service, roster)->accept(upgrade, limits);
}

}  // namespace layerbench::servers
