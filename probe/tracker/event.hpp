#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

#include "../clock.hpp"
#include "../random.hpp"

namespace layerbench::probe {

enum class EventKind : std::uint32_t {
    stall,            ///< `value` is how late the event loop was, in ticks.
    lock_wait,        ///< `value` is the wait, in ticks.
    dispatch_delay,   ///< `value` is the time from posting to running, in ticks.
    operation_start,  ///< `value` is the operation's id.
    operation_end,    ///< Likewise.
    custom,           ///< `value` is the user's own.
};

struct Event {
    Ticks at = 0;
    std::uint64_t value = 0;
    std::uint32_t label = 0;  ///< Stands for the name of the emitter.
    EventKind kind = EventKind::custom;

    bool operator==(const Event&) const = default;
};

static_assert(sizeof(Event) == 24 && std::is_trivially_copyable_v<Event>);

}  // namespace layerbench::probe

template <>
struct std::hash<layerbench::probe::Event> {
    std::size_t operator()(const layerbench::probe::Event& event) const noexcept {
        using layerbench::probe::random_at;
        return random_at(random_at(random_at(0, event.at), event.value),
                         std::uint64_t{event.label} << 32U | static_cast<std::uint32_t>(event.kind));
    }
};
