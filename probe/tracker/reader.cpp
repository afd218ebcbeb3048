#include "reader.hpp"

#include <algorithm>
#include "../text.hpp"
#include "sampler.hpp"

namespace layerbench::probe {
namespace {

/// Runs the user's code, unless the tracker has been cancelled: what that code refers to may be gone.
template <typename Work>
void guarded(const Setup& setup, const std::atomic<bool>& cancelled, Work work) noexcept {
    try {
        if (!cancelled) work();
    } catch (...) {
        for (const auto& callback : setup.on_error) {
            try {
                if (!cancelled) (*callback)(std::current_exception());
            } catch (...) {
                // There is nobody left to tell.
            }
        }
    }
}

}  // namespace

Reader::Reader(const TrackerOptions& options)
    : intake{std::make_shared<Intake>(options.lanes, options.lane_capacity)},
      options_{options},
      digest_{options, intake->clock} {}

void Reader::run() {
    using Steady = std::chrono::steady_clock;
    std::unique_lock lock{mutex_};
    thread_ = std::this_thread::get_id();
    auto next_sample = Steady::now() + options_.sample_period;
    for (;;) {
        const auto called = [this] { return cancelled_ || flushes_asked_ != flushes_done_; };
        if (running_) {
            changed_.wait_until(lock, std::min(next_sample, Steady::now() + options_.read_period), called);
        } else {
            changed_.wait(lock, [&] { return running_ || called(); });
        }
        if (cancelled_) break;

        const std::uint64_t asked = flushes_asked_;
        const auto now = Steady::now();
        const Errand errand{asked != flushes_done_, std::exchange(reset_asked_, false),
                            running_ && now >= next_sample};
        if (errand.sample_due) next_sample = now + options_.sample_period;
        lock.unlock();
        guarded(*setup(), cancelled_, [&] { do_errand(errand); });
        lock.lock();
        flushes_done_ = asked;
        if (errand.flush) changed_.notify_all();
    }
    ended_ = true;
    changed_.notify_all();
}

void Reader::do_errand(const Errand& errand) {
    const Ticks began = intake->clock.now();
    batch_.clear();
    // A producer that was preempted in mid-write hides the events behind its own, which a flush is owed.
    while (!intake->channel.drain(batch_) && errand.flush) std::this_thread::yield();
    // Lanes are drained one after another, and a reused id must meet its partners in order.
    const auto earlier = [](const Event& a, const Event& b) { return a.at < b.at; };
    if (!std::is_sorted(batch_.begin(), batch_.end(), earlier))
        std::stable_sort(batch_.begin(), batch_.end(), earlier);
    const auto current = setup();  // After the drain, so that it knows every label in the batch.
    deliver(*current);
    if (errand.reset) digest_.clear();
    if (!errand.flush && !errand.sample_due) return;

    digest_.expire(began);
    const auto telemetry = std::make_shared<const Telemetry>(sample(*current));
    {
        const std::scoped_lock lock{mutex_};
        latest_ = telemetry;
    }
    if (!errand.sample_due) return;
    for (const auto& callback : current->on_sample)
        guarded(*current, cancelled_, [&] { (*callback)(*telemetry); });
}

void Reader::deliver(const Setup& setup) {
    const Ticks now = intake->clock.now();
    for (const Event& event : batch_) {
        if (!digest_.admits(event, setup.names.size(), now)) continue;
        const Observation observation{event, setup.names[event.label], digest_.add(event)};
        bool seen = setup.on_event.empty();
        for (const auto& callback : setup.on_event)
            guarded(setup, cancelled_, [&] {
                seen = true;
                (*callback)(observation);
            });
        if (!seen) ++abandoned_;
    }
}

Telemetry Reader::sample(const Setup& setup) const {
    const Sources sources = options_.sources;
    Telemetry telemetry{.name = valid_utf8(options_.name)};
    digest_.report(setup.names, telemetry);
    if (sources.has(Source::process)) telemetry.process = Sampler::process();
    if (sources.has(Source::heap)) telemetry.heap = Sampler::heap(*intake);
    if (sources.has(Source::drops)) telemetry.accounts = accounts();
    for (const auto& [name, reactor] : setup.reactors) {
        if (sources.has(Source::reactors))
            telemetry.reactors[name] = Sampler::reactor(*reactor, intake->clock);
        // A watched loop that never stalled has a count of zero, unlike one that nobody watches.
        if (Sampler::beats(*reactor)) telemetry.stalls.try_emplace(setup.names[reactor->emitter().label()]);
    }
    if (!sources.has(Source::custom)) return telemetry;
    for (const auto& gauge : setup.gauges) {
        guarded(setup, cancelled_,
                [&] { telemetry.gauges.insert_or_assign(gauge.first, (*gauge.second)()); });
    }
    return telemetry;
}

void Reader::set_running(bool running) {
    const std::scoped_lock lock{mutex_};
    if (cancelled_ || running == running_) return;
    running_ = running;
    intake->active.store(running ? options_.sources : Sources{}, std::memory_order_relaxed);
    if (!running) ++flushes_asked_;
    changed_.notify_all();
}

void Reader::cancel() {
    std::unique_lock lock{mutex_};
    cancelled_ = true;
    intake->active.store(Sources{}, std::memory_order_relaxed);
    changed_.notify_all();
    if (thread_ != std::this_thread::get_id()) changed_.wait(lock, [this] { return ended_; });
}

void Reader::flush(bool and_reset) {
    std::unique_lock lock{mutex_};
    const std::uint64_t ticket = ++flushes_asked_;
    reset_asked_ = reset_asked_ || and_reset;
    changed_.notify_all();
    if (thread_ != std::this_thread::get_id())
        changed_.wait(lock, [&] { return cancelled_ || flushes_done_ >= ticket; });
    if (cancelled_ && and_reset) latest_ = std::make_shared<Telemetry>();
}

void Reader::configure(const std::function<void(Setup&)>& change) {
    const std::scoped_lock lock{mutex_};
    auto next = std::make_shared<Setup>(*setup_);
    change(*next);
    setup_ = std::move(next);
}

std::shared_ptr<const Setup> Reader::setup() const {
    const std::scoped_lock lock{mutex_};
    return setup_;
}

std::shared_ptr<const Telemetry> Reader::latest() const {
    const std::scoped_lock lock{mutex_};
    return latest_;
}

Accounts Reader::accounts() const {
    const std::scoped_lock lock{mutex_};
    Accounts accounts = intake->channel.accounts();
    if (!ended_) return accounts;
    accounts.delivered -= abandoned_;
    accounts.dropped += abandoned_ + std::exchange(accounts.queued, 0);
    return accounts;
}

}  // namespace layerbench::probe
