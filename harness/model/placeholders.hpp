#pragma once

#include <map>
#include <string>
#include <string_view>

namespace layerbench {

using Placeholders = std::map<std::string, std::string, std::less<>>;
using Environment = std::map<std::string, std::string>;

/// Replaces each `{name}` that has a value. Other braces stay, and so does `${name}`.
std::string fill_text(std::string_view text, const Placeholders& values);

inline bool has_placeholder(std::string_view text, const std::string& name) {
    return fill_text(text, {{name, ""}}) != text;
}

/// Like `fill_text` in a shell command, where each value is quoted to suit the place it lands in.
std::string fill_command(std::string_view command, const Placeholders& values);

}  // namespace layerbench
