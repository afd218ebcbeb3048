#pragma once

#include <nghttp2/nghttp2.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <string_view>

// Between HTTP/1.1's headers and nghttp2's.
namespace layerbench {

/// It points into both texts, which nghttp2 copies when it is submitted.
inline nghttp2_nv http2_field(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

inline std::string_view text_at(const std::uint8_t* bytes, std::size_t size) {
    return {reinterpret_cast<const char*>(bytes), size};
}

/// Whether a header is about an HTTP/1.1 connection, which HTTP/2 forbids.
inline bool is_connection_header(std::string_view name) {
    constexpr std::array<std::string_view, 5> names{"connection", "keep-alive", "proxy-connection",
                                                    "transfer-encoding", "upgrade"};
    return std::ranges::any_of(names, [&](std::string_view each) {
        return each.size() == name.size() && ::strncasecmp(each.data(), name.data(), name.size()) == 0;
    });
}

}  // namespace layerbench
