#include "harness/model/escaping.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace layerbench {
namespace {

bool is_ascii_control(unsigned char c) {
    return c < ' ' || c == 0x7f;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string safe;
    for (const char c : probe::valid_utf8(text)) {
        const bool control = is_ascii_control(c) && c != '\n' && c != '\t';
        if (c != '\r') safe += control ? fmt::format("\\x{:02x}", c) : std::string(1, c);
    }
    return safe;
}

std::string toml_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : probe::valid_utf8(text)) {
        if (c == '"' || c == '\\') quoted += '\\';
        quoted += is_ascii_control(c) ? fmt::format("\\u{:04x}", c) : std::string(1, c);
    }
    return quoted + '"';
}

std::string toml_key(std::string_view text) {
    const bool bare = !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '_' || c == '-';
    });
    return bare ? std::string{text} : toml_string(text);
}

}  // namespace layerbench
