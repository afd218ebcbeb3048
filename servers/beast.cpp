// The ceiling: builds a fresh response for each request. The loop in connection.cpp parses and
// serializes, on a plain socket with a concrete executor and no timeouts.

#include "servers/controls.hpp"

namespace layerbench::servers {
namespace {

class Replay final : public Service {
public:
    explicit Replay(const Recordings& recordings) : recordings_{recordings} {}

    Reply handle(Exchange& exchange, Responder& /*responder*/) override {
        build_response(recordings_.for_request(exchange.request), exchange.response);
        return Reply::ready;
    }

    [[nodiscard]] bool takes_websocket(const Request& /*upgrade*/) const override { return true; }

    Message answer(Message message) override {
        const Recording& recording = recordings_.for_tag(message.bytes);
        return {recording.body, !recording.is_binary};
    }

private:
    const Recordings& recordings_;
};

}  // namespace

std::shared_ptr<Service> beast_control(const Recordings& recordings) {
    return std::make_shared<Replay>(recordings);
}

}  // namespace layerbench::servers
