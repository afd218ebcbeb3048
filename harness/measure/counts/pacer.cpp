#include "harness/measure/counts/pacer.hpp"

#include <algorithm>
#include <thread>

#include "harness/system/interrupt.hpp"

namespace layerbench {

Pacer::Pacer(Server& server, Connections connections) : server_{server}, load_{server, connections} {
    wait_until_idle();
}

void Pacer::focus_on(unsigned route, std::function<void(bool)> mute) {
    load_.tally({.requests = 0, .whole_visits = true});
    wait_until_idle();
    focus_ = next_route_ = route;
    while (server_.setup().scenario.routes[next_route_].role == loadgen::Route::Role::follow_up)
        --next_route_;
    entry_ = next_route_;
    mute_ = std::move(mute);
}

void Pacer::send(unsigned requests) {
    constexpr unsigned most_steps_between = 10'000;
    for (unsigned i = 0; i < requests; ++i) {
        if (entry_ && next_route_ != focus_) {
            mute_(true);
            for (unsigned steps = 0; next_route_ != focus_; send_step()) {
                if (++steps > most_steps_between)
                    server_.fail(
                        ProblemCode::not_measured,
                        "failed every request that a then step follows, so that step cannot be counted.");
            }
            mute_(false);
        }
        send_step();
    }
}

void Pacer::send_step() {
    const loadgen::Tally tally = load_.tally({.requests = 1, .entry = entry_});
    wait_until_idle();
    if (entry_)
        next_route_ = tally.failures == 0 && server_.setup().scenario.is_followed(next_route_)
                          ? next_route_ + 1
                          : *entry_;
}

void Pacer::wait(Duration time) {
    pause_for(time);
    wait_until_idle();
}

// The steps are wide, so that the next run sends as many.
unsigned Pacer::affordable(unsigned most) const {
    const Traits& traits = server_.subject().traits;
    const bool is_one_of_many = entry_ && server_.setup().scenario.mix_size() > 1;
    if (is_one_of_many) most = std::min(most, 100U);
    const Duration each = is_one_of_many ? traits.visit_times.at(*entry_) : traits.unloaded_latency;
    for (const unsigned requests : {most, 100U, 30U}) {
        if (requests * each <= 500ms) return std::min(requests, most);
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
