#include "pair_table.hpp"

#include <algorithm>
#include <tuple>

namespace layerbench::probe {
namespace {

bool is_start(const Event& event) {
    return event.kind == EventKind::operation_start;
}

}  // namespace

PairTable::PairTable(std::size_t capacity) : groups_(std::bit_ceil(std::max<std::size_t>(capacity / 4, 1))) {}

std::optional<Ticks> PairTable::add(const Event& event, Unpaired& lost) {
    Group& group = groups_[random_at(event.label, event.value) & (groups_.size() - 1)];
    for (std::optional<Event>& held : group) {
        if (!held || held->label != event.label || held->value != event.value) continue;
        const bool event_is_later = event.at != held->at ? event.at > held->at : !is_start(event);
        const Event earlier = event_is_later ? *held : event;
        const Event later = event_is_later ? event : *held;
        if (is_start(earlier) && !is_start(later)) {
            held.reset();
            --waiting_;
            return later.at - earlier.at;
        }
        // They belong to two uses of one id, and only the later can still find its partner.
        ++(is_start(earlier) ? lost.overlaps : lost.missing_starts);
        held = later;
        return std::nullopt;
    }

    // An empty place if there is one, else the oldest end, else the oldest start.
    const auto worth = [](const std::optional<Event>& held) {
        return held ? std::tuple{is_start(*held) ? 2 : 1, held->at} : std::tuple{0, Ticks{0}};
    };
    std::optional<Event>& place = *std::min_element(
        group.begin(), group.end(), [&](const auto& a, const auto& b) { return worth(a) < worth(b); });
    if (place) {
        ++(is_start(*place) ? lost.collisions : lost.missing_starts);
    } else {
        ++waiting_;
    }
    place = event;
    return std::nullopt;
}

void PairTable::expire(Ticks oldest_start, Ticks oldest_end, Unpaired& lost) {
    for (Group& group : groups_) {
        if (waiting_ == 0) return;
        for (std::optional<Event>& held : group) {
            if (!held || held->at >= (is_start(*held) ? oldest_start : oldest_end)) continue;
            ++(is_start(*held) ? lost.stale : lost.missing_starts);
            held.reset();
            --waiting_;
        }
    }
}

void PairTable::clear() {
    std::fill(groups_.begin(), groups_.end(), Group{});
    waiting_ = 0;
}

}  // namespace layerbench::probe
