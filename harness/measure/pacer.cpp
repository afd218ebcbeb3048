#include "harness/measure/pacer.hpp"

#include <algorithm>
#include <thread>

#include "harness/system/interrupt.hpp"

namespace layerbench {

Pacer::Pacer(Server& server, Connections connections) : server_{server}, load_{server, connections} {
    wait_until_idle();
}

void Pacer::send(unsigned requests) {
    for (unsigned i = 0; i < requests; ++i) {
        load_.tally({.requests = 1});
        wait_until_idle();
    }
}

void Pacer::wait(Duration time) {
    pause_for(time);
    wait_until_idle();
}

// The steps are wide, so that the next run sends as many.
unsigned Pacer::affordable(unsigned most) const {
    for (const unsigned requests : {most, 100U, 30U}) {
        if (requests * server_.subject().traits.unloaded_latency <= 500ms) return std::min(requests, most);
    }
    return 10;
}

void Pacer::wait_until_idle() {
    const bool hopeless = server_.subject().traits.busy_polls || times_never_idle_ >= 3;
    const auto deadline = Clock::now() + (hopeless ? 200us : 500ms);
    // The meter is many times quicker than a walk of the tree, for as long as no thread comes or goes.
    for (int look = 0; meter_ && Clock::now() < deadline; ++look) {
        const bool sleeps = meter_->read_when_asleep(0s).has_value();
        if ((sleeps || look % 8 == 7) && !meter_->knows_every_thread()) break;
        if (sleeps) return;
        std::this_thread::sleep_for(20us);
    }
    if (!server_.tree().settle(deadline - Clock::now()).idle) ++times_never_idle_;
    // Servers that fork for each request, and large pools, would only pay for the meter.
    if (++meters_made_ <= 50) {
        meter_.emplace(server_.tree());
    } else {
        meter_.reset();
    }
}

}  // namespace layerbench
