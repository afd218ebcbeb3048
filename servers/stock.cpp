// `beast` with the choices of Beast's examples: a tcp_stream with a timeout on every request, a
// strand per connection, and the type-erased executor.

#include <boost/asio/dispatch.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/ssl/ssl_stream.hpp>
#include <optional>

#include "servers/controls.hpp"
#include "servers/reading.hpp"

namespace layerbench::servers {
namespace {

namespace asio = boost::asio;
using boost::beast::tcp_stream;
using StockTlsStream = boost::beast::ssl_stream<tcp_stream>;

template <typename Stream>
class Stock : public std::enable_shared_from_this<Stock<Stream>> {
public:
    Stock(Stream stream, const Recordings& recordings, std::chrono::milliseconds timeout)
        : stream_{std::move(stream)}, recordings_{recordings}, timeout_{timeout} {}

    void start() {
        asio::dispatch(stream_.get_executor(), [this, self = this->shared_from_this()] {
            if constexpr (std::is_same_v<Stream, tcp_stream>) {
                read();
            } else {
                stream_.next_layer().expires_after(timeout_);
                stream_.async_handshake(TlsStream::server, [this, self](ErrorCode error) {
                    if (!error) read();
                });
            }
        });
    }

private:
    void read() {
        parser_.emplace();
        parser_->header_limit(control_limits.header_bytes);
        parser_->body_limit(control_limits.body_bytes);
        boost::beast::get_lowest_layer(stream_).expires_after(timeout_);
        parser_->eager(true);
        read_some();
    }

    void read_some() {
        http::async_read_some(stream_, buffer_, *parser_,
                              [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
                                  if (error) return;
                                  if (parser_->is_done()) return write();
                                  ask_for_body(stream_, parser_->get(), [this, self] { read_some(); });
                              });
    }

    void write() {
        response_.emplace();
        build_response(recordings_.for_request(parser_->get()), *response_);
        fit_to_request(*response_, parser_->get());
        http::async_write(stream_, *response_,
                          [this, self = this->shared_from_this()](ErrorCode error, std::size_t) {
                              if (!error && parser_->keep_alive()) read();
                          });
    }

    Stream stream_;
    const Recordings& recordings_;
    std::chrono::milliseconds timeout_;
    boost::beast::flat_buffer buffer_{control_limits.body_bytes};
    std::optional<http::request_parser<http::string_body>> parser_;
    std::optional<Response> response_;
};

}  // namespace

AcceptHandler stock_control(const Recordings& recordings, std::chrono::milliseconds timeout,
                            TlsContext* tls) {
    return [&recordings, timeout, tls](Socket accepted) {
        asio::ip::tcp::socket socket{asio::make_strand(accepted.get_executor())};
        socket.assign(asio::ip::tcp::v4(),
                      accepted.release());  // Reads and writes are the same in any family.
        if (tls == nullptr)
            return std::make_shared<Stock<tcp_stream>>(tcp_stream{std::move(socket)}, recordings, timeout)
                ->start();
        std::make_shared<Stock<StockTlsStream>>(StockTlsStream{std::move(socket), *tls}, recordings, timeout)
            ->start();
    };
}

}  // namespace layerbench::servers
