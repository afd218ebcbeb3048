#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace layerbench::probe {

enum class Source : std::uint8_t {
    // Events.
    stalls,
    locks,
    dispatch,
    operations,
    // Samples, taken on a timer.
    process,
    heap,
    reactors,
    drops,
    // The user's own events and gauges.
    custom,
};

class Sources {
public:
    constexpr Sources() = default;
    constexpr Sources(std::initializer_list<Source> sources) {
        for (const Source source : sources) add(source);
    }
    static constexpr Sources all() {
        Sources sources;
        sources.bits_ = (bit_of(Source::custom) << 1U) - 1;
        return sources;
    }
    /// "all", "none", or names with commas between. Throws std::invalid_argument, listing the names.
    static Sources parse(std::string_view list);

    constexpr void add(Source source) { bits_ |= bit_of(source); }
    [[nodiscard]] constexpr bool has(Source source) const noexcept { return (bits_ & bit_of(source)) != 0; }
    bool operator==(const Sources&) const = default;

private:
    static constexpr std::uint32_t bit_of(Source source) noexcept {
        return 1U << static_cast<unsigned>(source);
    }

    std::uint32_t bits_ = 0;
};

}  // namespace layerbench::probe
