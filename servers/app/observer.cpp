#include "servers/app/observer.hpp"

#include <iostream>

#include <poll.h>
#include <unistd.h>
#include "probe/beast.hpp"
#include "probe/export/logger.hpp"
#include "probe/export/prometheus.hpp"

namespace layerbench::servers::app {
namespace {

// Two events for every request would cost about 1% by themselves. The probe times them all anyway.
constexpr std::uint32_t tracked_request_period = 16;

/// The tracker, which outlives the threads, owns it.
thread_local probe::Reactor* this_reactor = nullptr;

class CountedConnection final : public Attachment {
public:
    explicit CountedConnection(probe::Reactor& reactor) : reactor_{reactor} { reactor_.connection_opened(); }
    ~CountedConnection() override { reactor_.connection_closed(); }

private:
    probe::Reactor& reactor_;
};

}  // namespace

Observer::Observer(const ObserverSettings& settings)
    : settings_{settings},
      recorder_{{.enabled = settings.probe,
                 .sample_period = settings.probe_sample_period,
                 .publish = settings.probe}} {
    if (!settings.statsd.empty()) statsd_.emplace(settings.statsd);
    const bool exports = statsd_ || settings.log_metrics;
    const bool tracks = settings.track != probe::Sources{};
    if (!exports && !tracks) return;

    probe::Sources sources = settings.track;
    if (exports) sources.add(probe::Source::custom);  // For the exporters' own drops.
    tracker_.emplace(probe::TrackerOptions{
        .sources = sources, .sample_period = settings.sample_period, .publish = tracks});
    requests_ = tracker_->emitter("request");
    if (exports) tracker_->on_sample([this](const probe::Telemetry& telemetry) { export_sample(telemetry); });
    if (statsd_)
        tracker_->add_gauge("statsd_dropped", [this] { return static_cast<double>(statsd_->dropped()); });
    if (settings.log_metrics)
        tracker_->add_gauge("log_dropped", [this] { return static_cast<double>(unlogged_); });
    tracker_->start();
}

Observer::~Observer() {
    if (!statsd_ && !settings_.log_metrics) return;
    tracker_->flush();
    tracker_->cancel();
    try {
        export_sample(tracker_->telemetry());
    } catch (const std::exception& error) {
        std::cerr << "layerbench-server: the last metrics were not sent: " << error.what() << '\n';
    }
}

void Observer::watch_reactor(const Executor& executor, unsigned index) {
    if (!tracker_) return;
    const auto reactor = tracker_->reactor("reactor-" + std::to_string(index));
    this_reactor = reactor.get();
    if (!settings_.track.has(probe::Source::stalls) && !settings_.track.has(probe::Source::dispatch)) return;
    const std::scoped_lock lock{watches_mutex_};
    watches_.try_emplace(&executor.context(), executor, reactor);
}

std::unique_ptr<Attachment> Observer::count_connection() const {
    return this_reactor == nullptr ? nullptr : std::make_unique<CountedConnection>(*this_reactor);
}

probe::Context& Observer::begin(Exchange& exchange) {
    probe::Context& context = exchange.context.probe.emplace(recorder_);
    if (settings_.probe) probe::read_request(context, exchange.request);
    if (this_reactor == nullptr) return context;

    this_reactor->request_served();
    if (probe::one_in(tracked_request_period)) {
        thread_local std::uint64_t next_id = std::uint64_t{this_reactor->emitter().label()} << 48U;
        exchange.context.operation.emplace(requests_, next_id++);
    }
    return context;
}

probe::Emitter Observer::emitter(std::string_view name) {
    return tracker_ ? tracker_->emitter(name) : probe::Emitter{};
}

std::string Observer::prometheus_text() const {
    probe::Metrics metrics;
    if (settings_.probe) add_metrics(recorder_.snapshot(), metrics);
    if (tracker_) add_metrics(tracker_->telemetry(), metrics);
    return to_prometheus(metrics);
}

void Observer::export_sample(const probe::Telemetry& telemetry) {
    probe::Metrics metrics = probe::metrics_of(telemetry);
    if (settings_.probe) add_metrics(recorder_.snapshot(), metrics);
    if (statsd_) statsd_->send(metrics);
    if (settings_.log_metrics)
        log_metrics(metrics, [this](const std::string& line) {
            pollfd log{STDERR_FILENO, POLLOUT, 0};
            if (::poll(&log, 1, 0) == 1 && log.revents == POLLOUT) {
                std::cerr << line + '\n';
            } else {
                ++unlogged_;
            }
        });
}

void conclude(Exchange& exchange) {
    probe::Context& context = *exchange.context.probe;
    probe::write_response(context, exchange.response);
    context.finish();
    exchange.context.operation.reset();
}

void conclude_and_send(Exchange& exchange, Responder& responder) {
    conclude(exchange);
    responder.send();
}

}  // namespace layerbench::servers::app
