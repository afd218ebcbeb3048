#pragma once

#include <algorithm>
#include <boost/beast/core/flat_buffer.hpp>
#include <cstdint>

namespace layerbench::servers {

inline constexpr std::uint64_t largest_read_bytes = 65'536;

/// Beast reads as much as its buffer has room for, which is 512 bytes unless something has made it grow. A
/// body goes to the parser as it comes, so nothing does.
template <typename Parser>
void make_room_for_body(boost::beast::flat_buffer& buffer, const Parser& parser) {
    buffer.reserve(std::min(parser.content_length().value_or(largest_read_bytes), largest_read_bytes));
}

}  // namespace layerbench::servers
