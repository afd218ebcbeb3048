#pragma once

#include <pthread.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "event.hpp"

namespace layerbench::probe {

/// What became of the events offered: produced = delivered + dropped + queued.
struct Accounts {
    std::uint64_t produced = 0;
    std::uint64_t delivered = 0;
    std::uint64_t dropped = 0;
    std::uint64_t queued = 0;

    bool operator==(const Accounts&) const = default;
};

/// Carries events from any thread to one reader.
///
/// Capacity: `lanes` rings of `capacity` events, both rounded up to a power of two. A thread always
/// uses the same lane. Order: each thread's events arrive as it pushed them; there is no order between
/// threads. When a lane is full, the new event is dropped and counted.
class Channel {
public:
    Channel(std::size_t lanes, std::size_t capacity)
        : lanes_(std::bit_ceil(lanes)), mask_{std::bit_ceil(capacity) - 1} {
        for (Lane& lane : lanes_) lane.slots = std::make_unique<Slot[]>(mask_ + 1);
    }

    /// Takes a bounded number of steps: an event that keeps losing the race for a slot is dropped.
    bool push(const Event& event) noexcept {
        Lane& lane = lanes_[scramble(::pthread_self()) & (lanes_.size() - 1)];
        std::uint64_t place = lane.claimed.load(std::memory_order_relaxed);
        for (int attempt = 0; attempt < 64 && place <= lane.taken.load(std::memory_order_acquire) + mask_;
             ++attempt) {
            if (!lane.claimed.compare_exchange_strong(place, place + 1, std::memory_order_relaxed)) continue;
            Slot& slot = lane.slots[place & mask_];
            slot.event = event;
            slot.filled_for.store(place + 1, std::memory_order_release);
            return true;
        }
        lane.dropped.fetch_add(1, std::memory_order_relaxed);
        return false;
    }

    /// For the reader: moves the events that are ready to the end of `out`, at most a ring's worth from
    /// each lane. Returns false if it had to leave one that a producer was still writing.
    bool drain(std::vector<Event>& out) {
        bool complete = true;
        for (Lane& lane : lanes_) {
            std::uint64_t place = lane.taken.load(std::memory_order_relaxed);
            for (const std::uint64_t end = lane.claimed.load(std::memory_order_relaxed); place < end;
                 ++place) {
                const Slot& slot = lane.slots[place & mask_];
                if (slot.filled_for.load(std::memory_order_acquire) != place + 1) {
                    complete = false;
                    break;
                }
                out.push_back(slot.event);
            }
            lane.taken.store(place, std::memory_order_release);
        }
        return complete;
    }

    [[nodiscard]] Accounts accounts() const noexcept {
        Accounts sum;
        for (const Lane& lane : lanes_) {
            const std::uint64_t taken = lane.taken.load(std::memory_order_acquire);
            sum.delivered += taken;
            sum.queued += lane.claimed.load(std::memory_order_relaxed) - taken;
            sum.dropped += lane.dropped.load(std::memory_order_relaxed);
        }
        sum.produced = sum.delivered + sum.queued + sum.dropped;
        return sum;
    }

private:
    struct Slot {
        std::atomic<std::uint64_t> filled_for{0};  ///< One more than the place of the event that it holds.
        Event event;
    };
    struct alignas(64) Lane {
        std::atomic<std::uint64_t> claimed{0};
        std::atomic<std::uint64_t> taken{0};
        std::atomic<std::uint64_t> dropped{0};
        std::unique_ptr<Slot[]> slots;
    };

    std::vector<Lane> lanes_;
    std::uint64_t mask_;
};

}  // namespace layerbench::probe
