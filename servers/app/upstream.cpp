#include "servers/app/upstream.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/read.hpp>

#include "probe/asio.hpp"
#include "probe/beast.hpp"
#include "servers/app/observer.hpp"
#include "servers/app/pool.hpp"
#include "servers/app/replies.hpp"

namespace layerbench::servers::app {

/// One request's trip: wait for a link, connect it if need be, write, read, answer.
class Upstream::Call : public std::enable_shared_from_this<Call> {
public:
    Call(Upstream& upstream, Exchange& exchange, Responder& responder)
        : upstream_{upstream},
          exchange_{exchange},
          context_{*exchange.context.probe},
          responder_{responder.shared_from_this()},
          pool_{boost::asio::use_service<Pool>(responder.executor().context())},
          timer_{responder.executor()} {}

    void start() {
        boost::asio::post(pool_.strand, [self = shared_from_this()] { self->take_link(); });
    }

private:
    using Steady = std::chrono::steady_clock;
    enum class Stage { queued, calling, timed_out, done };

    /// A handler that runs `step` on the pool's strand, under this request's context.
    auto then(void (Call::*step)(ErrorCode)) {
        return boost::asio::bind_executor(
            pool_.strand,
            probe::bind_context(context_, [self = shared_from_this(), step](ErrorCode error, auto...) {
                ((*self).*step)(error);
            }));
    }

    void take_link() {
        if (auto link = pool_.try_take(upstream_.settings_.pool_size)) return call(std::move(link));
        queued_at_ = Steady::now();
        ticket_ = pool_.join_queue([self = shared_from_this()](std::unique_ptr<Link> link) {
            self->count_wait();
            self->call(std::move(link));
        });
        timer_.expires_after(upstream_.settings_.pool_wait);
        timer_.async_wait(then(&Call::on_waited));
    }

    void count_wait() {
        context_.inc("pool_wait_us", (Steady::now() - queued_at_) / std::chrono::microseconds{1});
    }

    // A timer that has expired cannot be cancelled, so the stage says whether it still matters.
    void on_waited(ErrorCode /*error*/) {
        if (stage_ != Stage::queued) return;
        pool_.leave_queue(ticket_);
        count_wait();
        context_.fail("pool-exhausted", "no connection came free in time");
        answer();
    }

    void call(std::unique_ptr<Link> link) {
        stage_ = Stage::calling;
        link_ = std::move(link);
        http::fields headers;
        probe::write_request(context_, headers);
        request_ = "GET " + upstream_.settings_.path + " HTTP/1.1\r\nHost: localhost\r\n";
        for (const auto& header : headers) {
            request_.append(std::string_view{header.name_string()})
                .append(": ")
                .append(std::string_view{header.value()})
                .append("\r\n");
        }
        request_ += "\r\n";
        timer_.expires_after(upstream_.settings_.timeout);
        timer_.async_wait(then(&Call::on_timeout));
        reused_ = link_->socket.is_open();
        reused_ ? write({}) : connect();
    }

    void on_timeout(ErrorCode /*error*/) {
        if (stage_ != Stage::calling) return;
        stage_ = Stage::timed_out;
        close_link();
    }

    void connect() {
        context_.inc("upstream_connects");
        link_->buffer.clear();
        link_->socket.async_connect(
            boost::asio::ip::tcp::endpoint{boost::asio::ip::address_v4::loopback(), upstream_.settings_.port},
            then(&Call::write));
    }

    void write(ErrorCode error) {
        if (error) return finish(error);
        boost::asio::async_write(link_->socket, boost::asio::buffer(request_), then(&Call::read));
    }

    void read(ErrorCode error) {
        if (error) return finish(error);
        response_ = {};
        http::async_read(link_->socket, link_->buffer, response_, then(&Call::finish));
    }

    void finish(ErrorCode error) {
        if (error || !response_.keep_alive()) close_link();
        // The upstream may have closed a link while it lay idle, which is no failure.
        if (error && stage_ == Stage::calling && std::exchange(reused_, false)) return connect();

        if (!error) {
            probe::read_response(context_, response_);
            if (response_.result_int() / 100 != 2)
                context_.fail("upstream-status", response_.reason(), probe::Origin::upstream);
        } else if (stage_ == Stage::timed_out) {
            context_.fail("upstream-timeout", "no reply in time", probe::Origin::upstream);
        } else {
            context_.fail("upstream-unreachable", error.message(), probe::Origin::upstream);
        }
        timer_.cancel();
        pool_.give_back(std::move(link_));
        answer();
    }

    void close_link() {
        ErrorCode ignored;
        link_->socket.close(ignored);
    }

    void answer() {
        stage_ = Stage::done;
        if (context_.succeeded()) {
            context_.note("source", "upstream");
            upstream_.remember(response_.body());
            reply_text(exchange_, std::move(response_.body()));
        } else if (auto cached = upstream_.remembered()) {
            context_.note("source", "cache");
            context_.fall_back();
            reply_text(exchange_, std::move(*cached));
        } else {
            reply_error(exchange_, http::status::service_unavailable,
                        "the upstream failed, and nothing is cached");
        }
        conclude_and_send(exchange_, *std::exchange(responder_, nullptr));
    }

    Upstream& upstream_;
    Exchange& exchange_;  ///< This and the context end soon after the answer.
    probe::Context& context_;
    std::shared_ptr<Responder> responder_;
    Pool& pool_;
    boost::asio::steady_timer timer_;
    Stage stage_ = Stage::queued;
    Pool::Ticket ticket_;
    Steady::time_point queued_at_;
    std::unique_ptr<Link> link_;
    bool reused_ = false;
    std::string request_;
    Response response_;
};

Reply Upstream::relay(Exchange& exchange, Responder& responder) {
    std::make_shared<Call>(*this, exchange, responder)->start();
    return Reply::deferred;
}

void Upstream::remember(const std::string& body) {
    const std::scoped_lock lock{cache_mutex_};
    cache_ = body;
}

std::optional<std::string> Upstream::remembered() {
    const std::scoped_lock lock{cache_mutex_};
    return cache_;
}

}  // namespace layerbench::servers::app
