#include "servers/roster.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

namespace layerbench::servers {

// The parser knows whether half a request has arrived, but it belongs to another thread. TCP knows too.
bool Roster::Entry::is_at_rest() const {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (rest_ == Rest::is_told || ::getsockopt(descriptor_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return !busy_.load(std::memory_order_relaxed);
    return info.tcpi_bytes_received == answered_bytes_.load(std::memory_order_relaxed);
}

Roster::Entry::Entry(Roster& roster, int descriptor, Rest rest)
    : roster_{roster}, descriptor_{descriptor}, rest_{rest} {
    const std::scoped_lock lock{roster_.mutex_};
    place_ = roster_.entries_.insert(roster_.entries_.end(), this);
}

Roster::Entry::~Entry() {
    const std::scoped_lock lock{roster_.mutex_};
    roster_.entries_.erase(place_);
}

Roster::Clock::duration Roster::end_overdue() {
    if (!timeout_) return std::chrono::hours{24};
    const auto now = Clock::now();
    auto next = now + *timeout_;
    const std::scoped_lock lock{mutex_};
    for (const Entry* entry : entries_) {
        const auto deadline = entry->deadline_.load(std::memory_order_relaxed);
        if (deadline <= now) {
            ::shutdown(entry->descriptor_, SHUT_RDWR);
        } else {
            next = std::min(next, deadline);
        }
    }
    // The floor keeps thousands of staggered deadlines from each causing a sweep.
    return std::max(next - now, *timeout_ / 20);
}

std::size_t Roster::drain() {
    draining_.store(true, std::memory_order_relaxed);
    const std::scoped_lock lock{mutex_};
    for (const Entry* entry : entries_) {
        if (entry->is_at_rest()) {
            ::shutdown(entry->descriptor_, SHUT_RDWR);
        }
    }
    return entries_.size();
}

}  // namespace layerbench::servers
