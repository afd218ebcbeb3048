#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <map>
#include "probe/export/dogstatsd.hpp"
#include "probe/tracker/asio.hpp"
#include "probe/tracker/tracker.hpp"
#include "servers/app/settings.hpp"
#include "servers/service.hpp"

namespace layerbench::servers::app {

/// The application's view of itself: a context for each request, and a tracker if one was asked for.
class Observer {
public:
    explicit Observer(const ObserverSettings& settings);
    /// Exports what has happened since the last sample.
    ~Observer();

    /// Call on each reactor's thread, before it runs.
    void watch_reactor(const Executor& executor, unsigned index);
    [[nodiscard]] std::unique_ptr<Attachment> count_connection() const;

    /// Gives the exchange its context.
    probe::Context& begin(Exchange& exchange);

    /// Always off when there is no tracker.
    [[nodiscard]] probe::Emitter emitter(std::string_view name);
    [[nodiscard]] std::string prometheus_text() const;

private:
    void export_sample(const probe::Telemetry& telemetry);

    ObserverSettings settings_;
    probe::Recorder recorder_;
    std::optional<probe::DogStatsd> statsd_;
    probe::Emitter requests_;
    std::mutex watches_mutex_;
    std::map<const boost::asio::io_context*, probe::LoopWatch> watches_;
    std::atomic<std::uint64_t> unlogged_{0};
    std::optional<probe::Tracker> tracker_;  ///< Last, so that its callbacks end first.
};

/// Ends the request's context, and reports its outcome to a caller that sent a trace.
void conclude(Exchange& exchange);

/// For a handler that deferred its reply: concludes, and sends.
void conclude_and_send(Exchange& exchange, Responder& responder);

}  // namespace layerbench::servers::app
