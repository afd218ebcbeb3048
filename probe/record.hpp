#pragma once

#include <array>
#include <cstdint>

#include "clock.hpp"
#include "outcome.hpp"
#include "text.hpp"

namespace layerbench::probe {

using Key = Text<47>;
using Value = Text<63>;
using Message = Text<127>;

struct Counter {
    Key name;
    std::int64_t value;
};

struct Note {
    Key key;
    Value value;
};

/// What did not fit.
struct Overflow {
    std::uint64_t counters = 0;   ///< Counter updates that found no room.
    std::uint64_t notes = 0;      ///< Notes whose key found no room.
    std::uint64_t causes = 0;     ///< Failures and fallbacks that are counted, but under no class.
    std::uint64_t cut_texts = 0;  ///< Names, values and classes that were shortened.

    [[nodiscard]] std::uint64_t total() const noexcept { return counters + notes + causes + cut_texts; }
    Overflow& operator+=(const Overflow& other) noexcept;
    Overflow& operator-=(const Overflow& other) noexcept;
    bool operator==(const Overflow&) const = default;
};

/// What a context gathers about one operation. Members are set only when they come into use.
struct Record {
    static constexpr std::size_t max_counters = 8;
    static constexpr std::size_t max_notes = 8;

    struct Sizes {
        std::uint16_t counters;
        std::uint16_t notes;
        std::uint32_t lost_counters;
        std::uint32_t lost_notes;
        std::uint32_t cut_texts;
    };

    Ticks start;
    Sizes sizes;
    int exceptions_before;  ///< Those already on their way up when it began.
    std::array<Counter, max_counters> counters;
    std::array<Note, max_notes> notes;
    // Set unless the outcome is a success.
    Origin origin;
    Value cause;
    Message message;
};

/// Wraps around, where signed overflow would be undefined.
constexpr std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) noexcept {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

}  // namespace layerbench::probe
