#include "servers/connection.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>

#include "servers/reading.hpp"
#include "servers/sent_bodies.hpp"
#include "servers/websocket.hpp"

namespace layerbench::servers {
namespace {

/// The status that refuses a request which failed to parse; nothing when the client is simply gone.
std::optional<http::status> refusal_for(ErrorCode error) {
    if (error == http::error::header_limit) return http::status::request_header_fields_too_large;
    if (error == http::error::body_limit || error == http::error::buffer_overflow) {
        return http::status::payload_too_large;
    }
    const bool from_parser = error.category() == make_error_code(http::error::bad_method).category();
    if (!from_parser || error == http::error::end_of_stream) return std::nullopt;
    return http::status::bad_request;
}

// One operation is pending at a time, so a client that never reads holds one reply and no more.
template <typename Stream>
class Connection final : public Responder {
    static constexpr bool is_plain = std::is_same_v<Stream, Socket>;

public:
    Connection(Stream socket, Service& service, RequestLimits limits, Roster& roster)
        : socket_{std::move(socket)},
          entry_{std::in_place, roster, socket_.lowest_layer().native_handle(),
                 is_plain ? Roster::Rest::by_bytes : Roster::Rest::is_told},
          roster_{roster},
          service_{service},
          limits_{limits},
          buffer_{std::size_t{limits.header_bytes} + largest_read_bytes} {}

    void read() {
        parser_.emplace();
        parser_->header_limit(limits_.header_bytes);
        parser_->body_limit(limits_.body_bytes);
        parser_->eager(true);
        entry_->restart_deadline();
        read_some();
    }

    Executor executor() override { return socket_.get_executor(); }

    void send() override {
        fit_to_request(exchange_->response, exchange_->request);
        write(exchange_->request.keep_alive() && !entry_->draining());
    }

private:
    void read_some() {
        http::async_read_some(socket_, buffer_, *parser_,
                              [this, self = shared_from_this()](ErrorCode error, std::size_t bytes) {
                                  request_bytes_ += bytes;
                                  error ? refuse(error) : parser_->is_done() ? handle() : await_body();
                              });
    }

    void await_body() {
        make_room_for_body(buffer_, *parser_);
        ask_for_body(socket_, parser_->get(), [this, self = shared_from_this()] { read_some(); });
    }

    void handle() {
        if (parser_->upgrade() && service_.takes_websocket(parser_->get())) {
            entry_.reset();
            return serve_websocket(std::move(socket_), parser_->get(), service_, limits_, roster_);
        }
        entry_->set_busy(true);
        exchange_.emplace(parser_->release());
        SentBodies::of_this_thread().free_one();
        if (service_.handle(*exchange_, *this) == Reply::ready) send();
    }

    void refuse(ErrorCode error) {
        const auto status = refusal_for(error);
        if (!status) return;
        exchange_.emplace(Request{});
        exchange_->response.result(*status);
        exchange_->response.content_length(0);
        write(false);
    }

    void write(bool keep_open) {
        if (!keep_open) exchange_->response.keep_alive(false);
        serializer_.emplace(exchange_->response);
        entry_->restart_deadline();
        http::async_write(socket_, *serializer_,
                          [this, keep_open, self = shared_from_this()](ErrorCode error, std::size_t) {
                              serializer_.reset();
                              SentBodies::of_this_thread().keep_if_large(exchange_->response.body());
                              exchange_.reset();
                              if (error) return;
                              entry_->set_busy(false);
                              entry_->answered(std::exchange(request_bytes_, 0));
                              keep_open ? read() : close();
                          });
    }

    // Closing with input unread sends a reset, which can destroy the reply before it is read.
    void close() {
        if constexpr (is_plain) {
            ErrorCode ignored;
            socket_.shutdown(Socket::shutdown_send, ignored);
            buffer_.clear();
            discard_input();
        } else {
            socket_.async_shutdown([self = shared_from_this()](ErrorCode) {});
        }
    }

    void discard_input() {
        socket_.async_read_some(buffer_.prepare(4096),
                                [this, self = shared_from_this()](ErrorCode error, std::size_t) {
                                    if (!error) discard_input();
                                });
    }

    Stream socket_;
    std::optional<Roster::Entry> entry_;
    Roster& roster_;
    Service& service_;
    RequestLimits limits_;
    boost::beast::flat_buffer buffer_;
    std::optional<http::request_parser<http::string_body>> parser_;
    std::optional<Exchange> exchange_;
    std::optional<http::response_serializer<http::string_body>> serializer_;
    std::size_t request_bytes_ = 0;
    std::unique_ptr<Attachment> attachment_ = service_.on_connection();
};

}  // namespace

AcceptHandler serve_http(std::shared_ptr<Service> service, RequestLimits limits, const Doorway& doorway) {
    return accepting(
        doorway, [service = std::move(service), limits, &doorway]<typename Stream>(Stream socket) {
            std::make_shared<Connection<Stream>>(std::move(socket), *service, limits, doorway.roster)->read();
        });
}

}  // namespace layerbench::servers
