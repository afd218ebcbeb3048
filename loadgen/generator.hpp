#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "loadgen/schedule.hpp"
#include "loadgen/tally.hpp"
#include "loadgen/transport.hpp"
#include "loadgen/workload.hpp"

namespace layerbench::loadgen {

class Worker;

/// The built-in load generator. It keeps its connections open between bursts, so two generators
/// can take turns of a few milliseconds, and it checks every reply.
class Generator {
public:
    Generator(Endpoint endpoint, Workload workload);
    Generator(Generator&&) = delete;
    ~Generator();

    /// Takes each connection through the scenario's login, if it has one. It comes before any burst.
    Tally log_in();

    /// Opens the connections one after another, so that a short listen backlog drops none. A burst opens any
    /// that are not open, all at once.
    void open();

    /// Sends until the burst's limit, then waits for every reply. After a fault or a cancellation
    /// the generator is spent.
    Tally run(const Burst& burst);

    /// As of the last burst.
    [[nodiscard]] unsigned open_connections() const;

    [[nodiscard]] const Workload& workload() const { return workload_; }

private:
    Tally on_each_thread(const std::function<Tally(std::size_t)>& run_share);

    Endpoint endpoint_;
    Workload workload_;
    std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace layerbench::loadgen
