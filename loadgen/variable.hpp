#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace layerbench::loadgen {

/// Scrambles a number, so that numbers in a row give unrelated ones (SplitMix64's last step).
constexpr std::uint64_t scrambled(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

/// A seed of its own for each `stream` that comes of one seed.
constexpr std::uint64_t seed_for(std::uint64_t seed, std::uint64_t stream) {
    return scrambled(seed + 0x9e3779b97f4a7c15 * (stream + 1));
}

/// The values that a `{name}` may take: the numbers of a range, or the rows of a table.
struct Variable {
    std::uint64_t rows = 1;
    std::int64_t first = 0;                                 ///< Of a range.
    std::shared_ptr<const std::vector<std::string>> cells;  ///< Of a table, row by row.
    unsigned columns = 1;
    bool is_zipf = false;         ///< Row n comes 1/n times as often as the first. Otherwise all come alike.
    bool names_the_user = false;  ///< The login uses it, so each connection keeps to one row.
    std::string file;             ///< The name of the one that it was read from. Its values are never shown.

    /// The row that a random number picks.
    [[nodiscard]] std::uint64_t row_for(std::uint64_t random) const;
};

}  // namespace layerbench::loadgen
