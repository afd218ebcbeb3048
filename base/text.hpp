#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);

/// The parts between separators, less the empty ones. They point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// `text` as one word of a shell command.
std::string shell_quote(std::string_view text);

/// Sixteen hex digits that are the same on every machine and in every release (64-bit FNV-1a).
std::string fingerprint(std::string_view bytes);

}  // namespace layerbench
