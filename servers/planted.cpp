// A server whose true cost is known, for checking verdicts against. It burns a share of the CPU
// time that its thread has really used, so the ratio holds however the machine's speed moves.

#include <ctime>

#include "servers/controls.hpp"

namespace layerbench::servers {
namespace {

double thread_cpu_ns() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

/// Called for each request. Reading the clock is a syscall, so the debt is settled only now and then.
void burn_debt(double share) {
    thread_local unsigned requests = 0;
    thread_local double burned = 0;
    if (++requests % 32 != 0) return;
    const double start = thread_cpu_ns();
    const double debt = (start - burned) * share - burned;
    double now = start;
    while (now - start < debt) now = thread_cpu_ns();
    burned += now - start;
}

class Planted final : public Service {
public:
    Planted(std::shared_ptr<Service> inner, double share) : inner_{std::move(inner)}, share_{share} {}

    Reply handle(Exchange& exchange, Responder& responder) override {
        burn_debt(share_);
        return inner_->handle(exchange, responder);
    }

    [[nodiscard]] bool takes_websocket(const Request& upgrade) const override {
        return inner_->takes_websocket(upgrade);
    }

    Message answer(Message message) override {
        burn_debt(share_);
        return inner_->answer(message);
    }

private:
    std::shared_ptr<Service> inner_;
    double share_;
};

}  // namespace

std::shared_ptr<Service> with_planted_cost(std::shared_ptr<Service> inner, double share) {
    return std::make_shared<Planted>(std::move(inner), share);
}

Http2Service with_planted_cost(Http2Service inner, double share) {
    return [inner = std::move(inner), share](const Executor& executor) {
        burn_debt(share);
        return inner(executor);
    };
}

}  // namespace layerbench::servers
