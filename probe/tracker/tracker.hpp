#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>

#include <unistd.h>
#include "../publisher.hpp"
#include "mutex.hpp"
#include "options.hpp"
#include "reactor.hpp"
#include "telemetry.hpp"

namespace layerbench::probe {

/// An event as the reader hands it on.
struct Observation {
    Event event;
    std::string_view name;                             ///< Of its emitter.
    std::optional<std::chrono::nanoseconds> duration;  ///< Of a wait, or of the operation that it completes.
};

class Reader;

/// Live telemetry for one process. Producers emit events; one reader thread digests them, takes
/// samples on a timer, and runs the callbacks, in the order they were added and holding no lock.
///
/// Every member may be called from any thread, a callback included, in any order and more than once.
class Tracker {
public:
    /// It starts stopped. Throws std::invalid_argument for a period or a size that is not positive.
    explicit Tracker(TrackerOptions options = {});
    Tracker(const Tracker&) = delete;
    Tracker& operator=(const Tracker&) = delete;
    /// Cancels.
    ~Tracker();

    void start();
    /// Emitters go off and sampling pauses. The reader delivers what is queued, and stays.
    void stop();
    /// Ends the reader for good, and counts what is queued as dropped. No callback starts once it has
    /// returned.
    void cancel();
    /// Clears the figures that come from events, those emitted so far included.
    void reset();
    /// Waits until what was emitted before has been delivered, and a sample has been taken. From a
    /// callback it only asks for that.
    void flush();

    /// The same name gives the same label. Beyond 255 names, the rest share the name "other".
    [[nodiscard]] Emitter emitter(std::string_view name);
    /// Registers the calling thread as a reactor, in place of any other of this name.
    [[nodiscard]] std::shared_ptr<Reactor> reactor(std::string_view name);
    /// A sample of the user's own, which the reader takes with the others.
    void add_gauge(std::string_view name, std::function<double()> read);

    void on_event(std::function<void(const Observation&)> callback);
    /// Runs once every sample period.
    void on_sample(std::function<void(const Telemetry&)> callback);
    /// Gets whatever another callback or a gauge throws. What it throws itself is ignored.
    void on_error(std::function<void(std::exception_ptr)> callback);

    /// As of the latest sample.
    [[nodiscard]] Telemetry telemetry() const;
    /// As of now, and since construction.
    [[nodiscard]] Accounts accounts() const;

private:
    std::shared_ptr<Reader> reader_;
    std::optional<Publisher> publisher_;
    std::thread thread_;
    pid_t owner_ = ::getpid();
};

}  // namespace layerbench::probe
