#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>
#include "probe/tracker/mutex.hpp"

namespace layerbench::servers::app {

struct Order {
    std::int64_t item = 0;
    std::int64_t quantity = 1;
    std::string note;
};

/// The newest `capacity` orders. Safe to use from any thread.
class OrderStore {
public:
    OrderStore(std::size_t capacity, probe::Emitter lock) : mutex_{std::move(lock)}, slots_(capacity) {}

    /// Stores the order over the oldest one, and returns its id. Ids count up from 1.
    std::uint64_t add(Order order);

    [[nodiscard]] std::optional<Order> find(std::uint64_t id) const;

private:
    mutable probe::Mutex mutex_;
    std::vector<Order> slots_;
    std::uint64_t last_id_ = 0;
};

}  // namespace layerbench::servers::app
