#include "servers/app/faults.hpp"

#include <unistd.h>

#include "probe/random.hpp"

namespace layerbench::servers::app {

Faults::Lot Faults::draw() {
    if (!settings_.only_while.empty() && ::access(settings_.only_while.c_str(), F_OK) != 0) return {};
    const std::uint64_t bits =
        probe::random_at(settings_.seed, drawn_.fetch_add(1, std::memory_order_relaxed));
    const auto below = [](std::uint64_t half, double rate) {
        return static_cast<double>(half) < rate * 0x1p32;
    };
    return {below(bits >> 32U, settings_.delay_rate), below(bits & 0xFFFF'FFFFU, settings_.error_rate)};
}

}  // namespace layerbench::servers::app
