#include "servers/app/pool.hpp"

namespace layerbench::servers::app {

std::unique_ptr<Link> Pool::try_take(unsigned size) {
    if (idle_.empty()) {
        if (made_ == size) return nullptr;
        ++made_;
        return std::make_unique<Link>(Link{Socket{strand.get_inner_executor()}, {}});
    }
    std::unique_ptr<Link> link = std::move(idle_.back());
    idle_.pop_back();
    return link;
}

void Pool::give_back(std::unique_ptr<Link> link) {
    if (queue_.empty()) return idle_.push_back(std::move(link));
    const Taker taker = std::move(queue_.front());
    queue_.pop_front();
    taker(std::move(link));
}

void Pool::shutdown() {
    queue_.clear();
    idle_.clear();
}

}  // namespace layerbench::servers::app
