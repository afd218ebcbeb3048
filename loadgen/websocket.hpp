#pragma once

#include <random>

#include "loadgen/http1.hpp"
#include "loadgen/websocket_frames.hpp"

namespace layerbench::loadgen {

/// The request that asks to turn a connection into a WebSocket, with the path and headers of this one.
std::string upgrade_request(std::string_view request, bool offers_deflate = false);

/// A request's body goes out as a message, and the next message that comes is its reply, with status 200. The
/// first request's path and headers make the upgrade. A login comes before that, in HTTP/1.1.
class WebSocket final : public Protocol {
public:
    WebSocket(const Workload& workload, std::span<const User> users);

    void request(const Call& call) override;
    [[nodiscard]] unsigned unanswered() const override { return login_.unanswered() + calls_.size(); }
    [[nodiscard]] const Call& oldest() const override {
        return is_logging_in() ? login_.oldest() : calls_.front();
    }
    [[nodiscard]] std::string_view output() override;
    void mark_sent(std::size_t bytes) override;
    Received read(std::string_view& input) override;
    [[nodiscard]] bool is_over() const override { return stage_ == Stage::closed; }
    void say_goodbye() override;
    [[nodiscard]] std::uint64_t events_so_far() const override { return 0; }
    Received read_end() override;
    void restart() override;

private:
    enum class Stage { http, upgrading, greeting, open, closed };

    [[nodiscard]] bool is_logging_in() const { return login_.unanswered() > 0; }
    void ask_to_upgrade();
    void send_message(Call& call);
    void send_frame(Opcode opcode, std::string_view payload);
    void open_if_greeted();
    Received read_upgrade(std::string_view& input);
    Received on_control(const FrameParser::Piece& piece);
    Received on_data(const FrameParser::Piece& piece);

    const Workload& workload_;
    std::span<const User> users_;
    Http1 login_{workload_, users_};
    CallQueue calls_{workload_};
    Stage stage_ = Stage::http;
    unsigned greetings_left_ = 0;
    ReplyParser upgrade_{{.keep_headers = true}};
    FrameParser frames_{workload_.offers_deflate};
    std::minstd_rand masks_;
    std::string request_;
    std::string output_;
    std::size_t sent_ = 0;
    Reply reply_{.status = 200, .framing = Framing::content_length};
    std::string raw_;
    bool is_in_reply_ = false;
    bool has_replied_ = false;  ///< On this connection.
};

}  // namespace layerbench::loadgen
