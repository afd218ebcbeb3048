#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace layerbench::probe {

/// How an operation ended. Each operation counts under exactly one.
enum class Outcome : std::uint8_t {
    success,
    fallback,  ///< The caller got an answer, but a lesser one: stale, partial or default.
    failure,
};

inline constexpr std::array all_outcomes{Outcome::success, Outcome::fallback, Outcome::failure};

constexpr std::string_view name_of(Outcome outcome) noexcept {
    return outcome == Outcome::success ? "success" : outcome == Outcome::fallback ? "fallback" : "failure";
}

/// Where a failure or a fallback began.
enum class Origin : std::uint8_t { here, upstream };

template <typename T>
struct ByOutcome {
    T success{};
    T fallback{};
    T failure{};

    constexpr T& operator[](Outcome outcome) noexcept {
        return outcome == Outcome::success ? success : outcome == Outcome::fallback ? fallback : failure;
    }
    constexpr const T& operator[](Outcome outcome) const noexcept {
        return outcome == Outcome::success ? success : outcome == Outcome::fallback ? fallback : failure;
    }

    [[nodiscard]] T total() const {
        T sum = success;
        sum += fallback;
        sum += failure;
        return sum;
    }
    ByOutcome& operator+=(const ByOutcome& other) {
        for (const Outcome outcome : all_outcomes) (*this)[outcome] += other[outcome];
        return *this;
    }
    ByOutcome& operator-=(const ByOutcome& other) {
        for (const Outcome outcome : all_outcomes) (*this)[outcome] -= other[outcome];
        return *this;
    }
    bool operator==(const ByOutcome&) const = default;
};

}  // namespace layerbench::probe
