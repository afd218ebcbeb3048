#pragma once

#include <atomic>
#include <cstdint>

#include "servers/app/settings.hpp"

namespace layerbench::servers::app {

/// Decides which requests get an injected fault. The Nth request's lot follows from the seed alone.
class Faults {
public:
    struct Lot {
        bool delay = false;
        bool error = false;
    };

    explicit Faults(FaultSettings settings) : settings_{std::move(settings)} {}

    [[nodiscard]] bool any() const { return settings_.error_rate > 0 || settings_.delay_rate > 0; }
    [[nodiscard]] std::chrono::milliseconds delay() const { return settings_.delay; }
    Lot draw();

private:
    FaultSettings settings_;
    std::atomic<std::uint64_t> drawn_{0};
};

}  // namespace layerbench::servers::app
