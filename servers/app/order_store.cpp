#include "servers/app/order_store.hpp"

namespace layerbench::servers::app {

std::uint64_t OrderStore::add(Order order) {
    const std::scoped_lock lock{mutex_};
    slots_[++last_id_ % slots_.size()] = std::move(order);
    return last_id_;
}

std::optional<Order> OrderStore::find(std::uint64_t id) const {
    const std::scoped_lock lock{mutex_};
    if (id == 0 || id > last_id_ || last_id_ - id >= slots_.size()) return std::nullopt;
    return slots_[id % slots_.size()];
}

}  // namespace layerbench::servers::app
