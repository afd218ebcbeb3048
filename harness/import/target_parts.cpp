#include "harness/import/target_parts.hpp"

#include <algorithm>
#include <charconv>

namespace layerbench {
namespace {

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_hex_or_dash(char c) {
    return std::isxdigit(static_cast<unsigned char>(c)) != 0 || c == '-';
}

/// A hash, a UUID, or a random key such as a ULID.
bool is_opaque_id(std::string_view stem) {
    const auto digits = std::ranges::count_if(stem, is_digit);
    if (stem.size() >= 8 && std::ranges::all_of(stem, is_hex_or_dash)) return digits > 0;
    return stem.size() >= 16 && digits >= 2 &&
           std::ranges::all_of(stem, [](unsigned char c) { return std::isalnum(c) != 0; });
}

}  // namespace

std::vector<TargetPart> parts_of_target(std::string_view target) {
    std::vector<TargetPart> parts;
    std::string_view path = target.substr(0, target.find('?'));
    std::string_view query = target.substr(path.size());
    while (!path.empty()) {
        const std::string_view segment = path.substr(0, path.find('/', 1));
        parts.push_back({segment.substr(0, 1), segment.substr(1)});
        path.remove_prefix(segment.size());
    }
    while (!query.empty()) {
        const std::string_view pair = query.substr(0, query.find('&', 1));
        const std::size_t value = std::max<std::size_t>(pair.find('=') + 1, 1);
        parts.push_back({pair.substr(0, value), pair.substr(value)});
        query.remove_prefix(pair.size());
    }
    return parts;
}

std::string without_ids(std::string_view segment) {
    const std::string_view stem = segment.substr(0, segment.find('.'));
    if (is_opaque_id(stem)) return "#" + std::string{segment.substr(stem.size())};
    std::string shape;
    for (std::size_t at = 0; at < segment.size();) {
        const std::size_t escape = segment[at] == '%' ? 3 : 1;
        const std::size_t end =
            std::find_if_not(segment.begin() + at, segment.end(), is_digit) - segment.begin();
        // A digit or two that end a word are part of a name, as in v2 or oauth2.
        const bool is_id =
            end > at &&
            (at == 0 || std::isalpha(static_cast<unsigned char>(segment[at - 1])) == 0 || end - at > 2);
        const std::size_t length = end > at ? end - at : escape;
        shape += is_id ? "#" : segment.substr(at, length);
        at += length;
    }
    return shape;
}

std::optional<std::int64_t> as_number(std::string_view text) {
    std::int64_t number = 0;
    if (text.empty() || text.size() > 18 || (text.size() > 1 && text[0] == '0') ||
        !std::ranges::all_of(text, is_digit))
        return std::nullopt;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

}  // namespace layerbench
