#pragma once

#include <functional>

#include "harness/load/builtin_load.hpp"
#include "harness/system/cpu_meter.hpp"

namespace layerbench {

/// Sends requests one by one on one connection, each once the server has gone idle. Otherwise,
/// whether the next is already there when the server looks would be a race, and change the counts.
class Pacer {
public:
    explicit Pacer(Server& server, Connections connections = Connections::one);

    /// From now on, `send` counts only this route's requests. The other steps of its visit go out as they
    /// must, between `mute(true)` and `mute(false)`.
    void focus_on(
        unsigned route, std::function<void(bool)> mute = [](bool) {});

    /// Returns with the server idle again.
    void send(unsigned requests);

    /// Sends nothing for this long, and returns with the server idle.
    void wait(Duration time);

    /// `most`, or for a slow server 100, 30 or 10: as many as take half a second at the most.
    [[nodiscard]] unsigned affordable(unsigned most) const;

private:
    void send_step();
    void wait_until_idle();

    Server& server_;
    BuiltinLoad load_;
    std::optional<unsigned> entry_;
    unsigned focus_ = 0;
    unsigned next_route_ = 0;
    std::function<void(bool)> mute_;
    std::optional<CpuMeter> meter_;
    unsigned meters_made_ = 0;
    unsigned times_never_idle_ = 0;
};

}  // namespace layerbench
