#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace layerbench::testing {

/// The first final reply in a stream that then ends.
struct Parsed {
    int status = 0;
    std::string body;
    std::size_t length = 0;

    friend bool operator==(const Parsed&, const Parsed&) = default;
};

/// Nothing if it is malformed or incomplete. The bytes are fed in pieces of `piece`.
std::optional<Parsed> parse_with_ours(std::string_view bytes, bool to_head, std::size_t piece);
std::optional<Parsed> parse_with_beast(std::string_view bytes, bool to_head);

}  // namespace layerbench::testing
