#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>

namespace layerbench {

/// Tells a control which recorded reply a request wants, and where the request ends, so that it need not
/// parse. It stands before the path: a slash, the route in two hex digits, and the length in seven.
struct RouteTag {
    static constexpr std::size_t size = 10;
    static constexpr unsigned most_routes = 256;

    unsigned route = 0;
    std::size_t request_bytes = 0;

    void write_to(char* out) const {
        *out = '/';
        std::size_t digits = std::size_t{route} << 28 | request_bytes;
        for (std::size_t at = size - 1; at > 0; --at, digits >>= 4) out[at] = "0123456789abcdef"[digits & 15];
    }

    /// The tag that `path` starts with.
    static std::optional<RouteTag> read(std::string_view path) {
        std::size_t digits = 0;
        if (path.size() < size ||
            std::from_chars(&path[1], path.data() + size, digits, 16).ptr != path.data() + size)
            return std::nullopt;
        return RouteTag{static_cast<unsigned>(digits >> 28), digits & 0xfffffff};
    }
};

}  // namespace layerbench
