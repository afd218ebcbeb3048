// The ceiling: builds a fresh response for each request. The loop in connection.cpp parses and
// serializes, on a plain socket with a concrete executor and no timeouts.

#include "servers/controls.hpp"

namespace layerbench::servers {
namespace {

class Replay final : public Service {
public:
    explicit Replay(const Recording& recording) : recording_{recording} {}

    Reply handle(Exchange& exchange, Responder& /*responder*/) override {
        build_response(recording_, exchange.response);
        return Reply::ready;
    }

private:
    const Recording& recording_;
};

}  // namespace

std::shared_ptr<Service> beast_control(const Recording& recording) {
    return std::make_shared<Replay>(recording);
}

}  // namespace layerbench::servers
