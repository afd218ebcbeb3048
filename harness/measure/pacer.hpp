#pragma once

#include "harness/load/builtin_load.hpp"
#include "harness/system/cpu_meter.hpp"

namespace layerbench {

/// Sends requests one by one on one connection, each once the server has gone idle. Otherwise,
/// whether the next is already there when the server looks would be a race, and change the counts.
class Pacer {
public:
    explicit Pacer(Server& server, Connections connections = Connections::one);

    /// Returns with the server idle again.
    void send(unsigned requests);

    /// Sends nothing for this long, and returns with the server idle.
    void wait(Duration time);

    /// `most`, or for a slow server 100, 30 or 10: as many as take half a second at the most.
    [[nodiscard]] unsigned affordable(unsigned most) const;

private:
    void wait_until_idle();

    Server& server_;
    BuiltinLoad load_;
    std::optional<CpuMeter> meter_;
    unsigned meters_made_ = 0;
    unsigned times_never_idle_ = 0;
};

}  // namespace layerbench
