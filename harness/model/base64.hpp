#pragma once

#include <boost/beast/core/detail/base64.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace layerbench {

inline std::string base64_encoded(std::string_view bytes) {
    namespace base64 = boost::beast::detail::base64;
    std::string text(base64::encoded_size(bytes.size()), '\0');
    base64::encode(text.data(), bytes.data(), bytes.size());
    return text;
}

/// Nothing if it is not base64. The padding may be left off.
inline std::optional<std::string> base64_decoded(std::string_view text) {
    std::string bytes(text.size(), '\0');
    const auto [written, read] = boost::beast::detail::base64::decode(bytes.data(), text.data(), text.size());
    if (text.find_first_not_of('=', read) != std::string_view::npos) return std::nullopt;
    bytes.resize(written);
    return bytes;
}

}  // namespace layerbench
