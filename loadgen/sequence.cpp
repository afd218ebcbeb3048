#include "loadgen/sequence.hpp"

#include <atomic>
#include <chrono>

namespace layerbench::loadgen {

namespace {

std::atomic<std::uint64_t>& next_in_sequence() {
    // Starting from the time of day keeps clear of the rows that earlier runs left in a database.
    static std::atomic<std::uint64_t> next = [] {
        const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
        return 100'000'000'000'000 + static_cast<std::uint64_t>(now) % 80'000'000'000 * 10'000;
    }();
    return next;
}

}  // namespace

std::uint64_t reserve_sequence(std::uint64_t count) {
    return next_in_sequence().fetch_add(count, std::memory_order_relaxed);
}

void restart_sequence(std::uint64_t first) {
    next_in_sequence() = first;
}

}  // namespace layerbench::loadgen
