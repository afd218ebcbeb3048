#pragma once

#include <cstddef>
#include <cstdint>

// The numbers that `{seq}` stands for.
namespace layerbench::loadgen {

/// Every sequence number has this many digits, no leading zero, and is exact as a double.
inline constexpr std::size_t sequence_digits = 15;

/// Reserves `count` numbers that this process never hands out again, and returns the first.
std::uint64_t reserve_sequence(std::uint64_t count);
/// Goes on from `first`, which another process has reserved for this one.
void restart_sequence(std::uint64_t first);

}  // namespace layerbench::loadgen
