#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

namespace layerbench::probe {

/// The longest start of `text` that fits in `bytes` and splits no UTF-8 character.
constexpr std::string_view cut_to(std::string_view text, std::size_t bytes) noexcept {
    if (text.size() <= bytes) return text;
    std::size_t end = bytes;
    while (end > 0 && bytes - end < 3 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
    return text.substr(0, end);
}

/// `text`, with U+FFFD in place of each byte that is not part of a well-formed character.
std::string valid_utf8(std::string_view text);

/// `text` on one line and without terminal controls: each control character becomes `?`.
std::string printable(std::string_view text);

/// Up to `Capacity` bytes, held in place. It starts uninitialised, so that spare ones cost nothing.
template <std::size_t Capacity>
class Text {
    static constexpr std::size_t word = 8;
    static_assert(Capacity < 256 && (Capacity + 1) % word == 0);

public:
    static constexpr std::size_t capacity = Capacity;

    /// Returns false if the text had to be cut.
    bool assign(std::string_view text) noexcept {
        const std::string_view kept = cut_to(text, Capacity);
        bytes_ = {};  // Padding of a known value lets equality compare whole words.
        std::copy(kept.begin(), kept.end(), bytes_.begin() + 1);
        bytes_[0] = static_cast<char>(kept.size());
        return kept.size() == text.size();
    }

    [[nodiscard]] std::string_view view() const noexcept {
        return {bytes_.data() + 1, static_cast<unsigned char>(bytes_[0])};
    }

    friend bool operator==(const Text& a, const Text& b) noexcept {
        const std::size_t length = a.view().size();
        std::size_t at = 0;
        while (at <= length && std::memcmp(&a.bytes_[at], &b.bytes_[at], word) == 0) at += word;
        return at > length;
    }

private:
    std::array<char, Capacity + 1> bytes_;  ///< The length, then the text.
};

}  // namespace layerbench::probe
