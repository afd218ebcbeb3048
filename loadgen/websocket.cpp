#include "loadgen/websocket.hpp"

#include <fmt/format.h>

#include "base/route_tag.hpp"
#include "loadgen/request_parts.hpp"

namespace layerbench::loadgen {
namespace {

// The key only shows that the server understood. So it is always the same, and so is its right answer.
constexpr std::string_view upgrade_key = "bGF5ZXJiZW5jaCBub25jZQ==";
constexpr std::string_view upgrade_answer = "HT2xRk1gHIFxyJuyHhfibiSsuCk=";

constexpr int normal_closure = 1000;
constexpr int going_away = 1001;

}  // namespace

std::string upgrade_request(std::string_view request, bool offers_deflate) {
    const RequestParts parts{request};
    std::string head = fmt::format("GET {} HTTP/1.1\r\n", parts.path);
    parts.for_each_header([&](std::string_view name, std::string_view value) {
        for (const std::string_view own :
             {"content-length", "transfer-encoding", "connection", "upgrade", "sec-websocket-key",
              "sec-websocket-version", "sec-websocket-extensions"}) {
            if (equal_ignoring_case(name, own)) return;
        }
        head += fmt::format("{}: {}\r\n", name, value);
    });
    if (offers_deflate) head += "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n";
    return fmt::format(
        "{}Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
        "{}\r\n\r\n",
        head, upgrade_key);
}

WebSocket::WebSocket(const Workload& workload, std::span<const User> users)
    : workload_{workload}, users_{users} {}

void WebSocket::request(const Call& call) {
    if (stage_ == Stage::http && call.route >= workload_.scenario.mix_size()) return login_.request(call);
    Call& kept = calls_.push(call);
    if (stage_ == Stage::http) ask_to_upgrade();
    if (stage_ == Stage::open) send_message(kept);
}

void WebSocket::ask_to_upgrade() {
    request_.clear();
    users_[calls_[0].lane].write(calls_[0], request_);
    output_ += upgrade_request(request_, workload_.offers_deflate);
    stage_ = Stage::upgrading;
}

void WebSocket::send_message(Call& call) {
    request_.clear();
    users_[call.lane].write(call, request_);
    const RequestParts parts{request_};
    const std::size_t start = request_.size() - parts.body.size();
    // A control sees no path, so the tag leads the message.
    if (workload_.scenario.routes[call.route].request.has(Slot::Kind::tag))
        request_.insert(start, std::string{parts.path.substr(0, RouteTag::size)});
    send_frame(workload_.link.binary ? Opcode::binary : Opcode::text,
               std::string_view{request_}.substr(start));
}

void WebSocket::send_frame(Opcode opcode, std::string_view payload) {
    output_.erase(0, std::exchange(sent_, 0));
    append_frame(output_, opcode, payload, static_cast<std::uint32_t>(masks_()));
}

std::string_view WebSocket::output() {
    return is_logging_in() ? login_.output() : std::string_view{output_}.substr(sent_);
}

void WebSocket::mark_sent(std::size_t bytes) {
    is_logging_in() ? login_.mark_sent(bytes) : void(sent_ += bytes);
}

Received WebSocket::read(std::string_view& input) {
    if (stage_ == Stage::http) return login_.read(input);
    if (stage_ == Stage::upgrading) return read_upgrade(input);
    if (stage_ == Stage::closed) input = {};
    const FrameParser::Piece piece = frames_.feed(input);
    switch (piece.kind) {
        case FrameParser::Piece::Kind::data: return on_data(piece);
        case FrameParser::Piece::Kind::control: return on_control(piece);
        case FrameParser::Piece::Kind::malformed:
            return faulty(Fault::Kind::malformed,
                          fmt::format("sent something that is not WebSocket: {}", piece.bytes));
        case FrameParser::Piece::Kind::need_more: break;
    }
    return {};
}

Received WebSocket::read_upgrade(std::string_view& input) {
    const auto step = upgrade_.feed(input);
    if (step == ReplyParser::Step::malformed)
        return faulty(Fault::Kind::malformed,
                      fmt::format("sent a reply that is not HTTP: {}", upgrade_.error()));
    const int status = upgrade_.reply().status;
    if (status >= 200)
        return faulty(Fault::Kind::upgrade,
                      fmt::format("answered the WebSocket upgrade with status {}, not 101", status));
    if (step == ReplyParser::Step::need_more) return {};
    if (header_in(upgrade_.reply(), "sec-websocket-accept") != upgrade_answer)
        return faulty(Fault::Kind::malformed, "sent the wrong Sec-WebSocket-Accept");
    stage_ = Stage::greeting;
    greetings_left_ = workload_.link.greetings;
    open_if_greeted();
    return {};
}

void WebSocket::open_if_greeted() {
    if (greetings_left_ > 0) return;
    stage_ = Stage::open;
    for (unsigned i = 0; i < calls_.size(); ++i) send_message(calls_[i]);
}

Received WebSocket::on_control(const FrameParser::Piece& piece) {
    if (piece.opcode == Opcode::ping) send_frame(Opcode::pong, piece.bytes);
    if (piece.opcode != Opcode::close) return {};
    say_goodbye();
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(piece.bytes[at]); };
    const int code = piece.bytes.size() < 2 ? normal_closure : byte(0) << 8 | byte(1);
    if (code == normal_closure || code == going_away) return {};
    return faulty(Fault::Kind::reset, fmt::format("closed a WebSocket with code {}", code));
}

Received WebSocket::on_data(const FrameParser::Piece& piece) {
    if (stage_ == Stage::greeting) {
        greetings_left_ -= piece.ends_message ? 1 : 0;
        open_if_greeted();
        return {};
    }
    if (calls_.size() == 0) return faulty(Fault::Kind::surplus, "sent more messages than it got");
    if (!std::exchange(is_in_reply_, !piece.ends_message)) {
        reply_.body_bytes = 0;
        reply_.body.clear();
    }
    const ReplyParser::Options keeps = parts_to_keep(workload_, calls_.front());
    reply_.body_bytes += piece.bytes.size();
    if (keeps.keep_body) reply_.body += piece.bytes;
    if (!piece.ends_message) return {.fault = check_unfinished(workload_, calls_.front(), reply_)};

    has_replied_ = true;
    const char* type = piece.opcode == Opcode::text ? "text/plain" : "application/octet-stream";
    if (keeps.keep_headers) reply_.headers = {{"Content-Type", type}};
    if (workload_.record != nullptr)
        raw_ = fmt::format("HTTP/1.1 200 OK\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n{}", type,
                           reply_.body.size(), reply_.body);
    return {.reply = &reply_, .raw = raw_, .call = calls_.pop(), .progress = raw_.size()};
}

void WebSocket::say_goodbye() {
    if (stage_ != Stage::greeting && stage_ != Stage::open) return;
    constexpr std::array<char, 2> code{normal_closure >> 8, static_cast<char>(normal_closure & 0xFF)};
    send_frame(Opcode::close, {code.data(), code.size()});
    stage_ = Stage::closed;
}

Received WebSocket::read_end() {
    if (stage_ == Stage::http) return login_.read_end();
    // The connection of a login may have timed out as the upgrade set off.
    if (stage_ == Stage::upgrading && !upgrade_.started()) return login_.read_end();
    return end_of_connection(is_in_reply_, has_replied_);
}

void WebSocket::restart() {
    login_.restart();
    stage_ = Stage::http;
    upgrade_ = ReplyParser{{.keep_headers = true}};
    frames_ = FrameParser{workload_.offers_deflate};
    output_.clear();
    sent_ = 0;
    is_in_reply_ = has_replied_ = false;
    if (calls_.size() > 0) ask_to_upgrade();
}

}  // namespace layerbench::loadgen
