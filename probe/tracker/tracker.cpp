#include "tracker.hpp"

#include <stdexcept>

#include "../quiet_thread.hpp"
#include "../text.hpp"
#include "reader.hpp"

namespace layerbench::probe {
namespace {

constexpr std::size_t max_names = 256;

const TrackerOptions& checked(const TrackerOptions& options) {
    if (options.sample_period.count() <= 0 || options.read_period.count() <= 0 ||
        options.stale_after.count() <= 0 || options.lanes == 0 || options.lane_capacity == 0 ||
        options.open_operations == 0) {
        throw std::invalid_argument{"probe: a tracker's periods and sizes must be above zero"};
    }
    return options;
}

std::string kept_name(std::string_view name) {
    return valid_utf8(cut_to(name, 127));
}

}  // namespace

Tracker::Tracker(TrackerOptions options) : reader_{std::make_shared<Reader>(checked(options))} {
    if (options.publish) {
        publisher_.emplace("telemetry", [reader = reader_] {
            reader->flush(false);
            return to_json(*reader->latest());
        });
    }
    // The thread keeps the reader alive, since a callback may destroy the tracker.
    thread_ = quiet_thread([reader = reader_] { reader->run(); });
}

Tracker::~Tracker() {
    // A forked child has no reader to wait for. The thread's own reference keeps the rest from being freed.
    if (owner_ != ::getpid()) {
        new (&thread_) std::thread;
        return;
    }
    cancel();
    thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void Tracker::start() {
    reader_->set_running(true);
}
void Tracker::stop() {
    reader_->set_running(false);
}
void Tracker::cancel() {
    reader_->cancel();
}
void Tracker::reset() {
    reader_->flush(true);
}
void Tracker::flush() {
    reader_->flush(false);
}

Emitter Tracker::emitter(std::string_view name) {
    std::size_t label = 0;
    reader_->configure([&, kept = kept_name(name)](Setup& setup) {
        label = static_cast<std::size_t>(std::find(setup.names.begin(), setup.names.end(), kept) -
                                         setup.names.begin());
        if (label == max_names) label = 0;
        if (label == setup.names.size()) setup.names.push_back(kept);
    });
    return {reader_->intake, static_cast<std::uint32_t>(label)};
}

std::shared_ptr<Reactor> Tracker::reactor(std::string_view name) {
    clockid_t clock{};
    const bool has_clock = ::pthread_getcpuclockid(::pthread_self(), &clock) == 0;
    auto reactor = std::make_shared<Reactor>(emitter(name), has_clock ? std::optional{clock} : std::nullopt);
    reader_->configure([&](Setup& setup) { setup.reactors[kept_name(name)] = reactor; });
    return reactor;
}

void Tracker::add_gauge(std::string_view name, std::function<double()> read) {
    const auto shared = std::make_shared<std::function<double()>>(std::move(read));
    reader_->configure([&](Setup& setup) { setup.gauges.emplace_back(kept_name(name), shared); });
}

void Tracker::on_event(std::function<void(const Observation&)> callback) {
    const auto shared = std::make_shared<decltype(callback)>(std::move(callback));
    reader_->configure([&](Setup& setup) { setup.on_event.push_back(shared); });
}

void Tracker::on_sample(std::function<void(const Telemetry&)> callback) {
    const auto shared = std::make_shared<decltype(callback)>(std::move(callback));
    reader_->configure([&](Setup& setup) { setup.on_sample.push_back(shared); });
}

void Tracker::on_error(std::function<void(std::exception_ptr)> callback) {
    const auto shared = std::make_shared<decltype(callback)>(std::move(callback));
    reader_->configure([&](Setup& setup) { setup.on_error.push_back(shared); });
}

Telemetry Tracker::telemetry() const {
    return *reader_->latest();
}
Accounts Tracker::accounts() const {
    return reader_->accounts();
}

}  // namespace layerbench::probe
