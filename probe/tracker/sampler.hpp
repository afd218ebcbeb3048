#pragma once

#include "reactor.hpp"
#include "telemetry.hpp"

namespace layerbench::probe {

/// The readings that the reader takes on its timer.
class Sampler {
public:
    static ProcessSample process();
    static HeapSample heap(const Intake& intake);
    static ReactorSample reactor(const Reactor& reactor, const Clock& clock);
    /// Whether the reactor's loop is being watched for stalls.
    static bool beats(const Reactor& reactor) {
        return reactor.last_beat_.load(std::memory_order_relaxed) != 0;
    }
};

}  // namespace layerbench::probe
