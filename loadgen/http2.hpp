#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>
#include <span>

#include <utility>
#include "loadgen/reply_keeping.hpp"
#include "loadgen/user.hpp"

namespace layerbench::loadgen {

/// HTTP/2 and unary gRPC, on nghttp2. Each lane has one stream open at a time. A request that the server
/// refuses, or leaves behind with a GOAWAY, is sent again and keeps its first time.
class Http2 final : public Protocol {
public:
    Http2(const Workload& workload, std::span<const User> users);

    void request(const Call& call) override;
    [[nodiscard]] unsigned unanswered() const override { return unanswered_; }
    [[nodiscard]] unsigned in_flight() const override;
    unsigned take_refusals() override { return std::exchange(refusals_, 0); }
    [[nodiscard]] const Call& oldest() const override;
    [[nodiscard]] std::string_view output() override;
    void mark_sent(std::size_t bytes) override { sent_ += bytes; }
    Received read(std::string_view& input) override;
    [[nodiscard]] bool has_more() const override { return handed_out_ < finished_.size() || fault_; }
    [[nodiscard]] bool is_over() const override { return going_away_ && in_flight() == 0; }
    void say_goodbye() override;
    [[nodiscard]] std::optional<unsigned> stream_limit() const override;
    [[nodiscard]] std::uint64_t events_so_far() const override { return streams_.front().reply.events; }
    Received read_end() override;
    void restart() override;

private:
    struct Stream {
        enum class State { idle, waiting, open, finished };

        State state = State::idle;
        std::int32_t id = 0;
        bool was_early = false;  ///< It was opened before the server could say how many it allows.
        Call call;
        std::string request;
        std::vector<nghttp2_nv> fields;  ///< With `body`: they point into `request`.
        std::string_view body;
        std::optional<unsigned> fixed_route;  ///< Whose request they are, if it is the same each time.
        std::string_view unsent;

        ReplyParser::Options keeps;
        Reply reply;
        std::optional<int> grpc_status;
        EventScanner scanner;
        std::string raw;  ///< Only its head, until the reply is whole.
    };

    struct Callbacks;

    void start_session();
    void submit_waiting();
    void prepare(Stream& stream);
    void submit(Stream& stream);
    void gather();

    Stream* open_stream(std::int32_t id);
    void on_header(Stream& stream, std::string_view name, std::string_view value);
    void on_body(Stream& stream, std::string_view part);
    void on_frame(const nghttp2_frame& frame);
    void on_goaway(const nghttp2_goaway& frame);
    void put_back(Stream& stream);
    void finish(Stream& stream);
    void fail(Fault fault, const Stream* about = nullptr);

    const Workload& workload_;
    std::span<const User> users_;
    std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, ::nghttp2_session_del};
    std::vector<Stream> streams_;  ///< One for each lane.
    std::vector<Stream*> waiting_;
    std::vector<Stream*> finished_;
    std::size_t handed_out_ = 0;  ///< Of the finished ones.
    std::string output_;
    std::size_t sent_ = 0;
    std::size_t progress_ = 0;
    unsigned unanswered_ = 0;
    unsigned refusals_ = 0;
    bool knows_limit_ = false;  ///< The server's settings have come.
    std::optional<Fault> fault_;
    const Stream* blamed_ = nullptr;
    bool going_away_ = false;
    bool has_replied_ = false;  ///< On this connection.
};

}  // namespace layerbench::loadgen
