// The ceiling of HTTP/2 and gRPC: gives nghttp2 the recorded headers and body for each request.

#include <deque>

#include "servers/controls.hpp"

namespace layerbench::servers {
namespace {

struct Http2Recordings {
    explicit Http2Recordings(const Recordings& recordings) {
        for (const Recording& recording : recordings.all()) {
            Http2Reply& reply = replies.emplace_back(Http2Reply{.body = recording.body});
            reply.add(":status", statuses.emplace_back(std::to_string(recording.status)));
            const bool is_grpc =
                std::ranges::count(recording.headers, "grpc-status", &Recording::Header::name) > 0;
            for (const Recording::Header& header : recording.headers) {
                if (!is_grpc || header.known != http::field::content_length)
                    reply.add(header.name, header.value);
            }
        }
    }

    std::deque<std::string> statuses;
    std::vector<Http2Reply> replies;
};

class ReplayedCall final : public Http2Call {
public:
    explicit ReplayedCall(const std::vector<Http2Reply>& replies) : replies_{replies} {}

    void on_header(std::string_view name, std::string_view value) override {
        if (name == ":method") is_head_ = value == "HEAD";
        if (name == ":path" && replies_.size() > 1) route_ = RouteTag::read(value).value_or(RouteTag{}).route;
    }

    void on_body(std::string_view /*part*/) override {}
    void on_end() override { answer(replies_[route_ < replies_.size() ? route_ : 0], !is_head_); }

private:
    const std::vector<Http2Reply>& replies_;
    unsigned route_ = 0;
    bool is_head_ = false;
};

}  // namespace

Http2Service nghttp2_control(const Recordings& recordings) {
    return [all = std::make_shared<const Http2Recordings>(recordings)](const Executor& /*executor*/) {
        return std::make_shared<ReplayedCall>(all->replies);
    };
}

}  // namespace layerbench::servers
