#pragma once

#include <string>
#include <string_view>

#include "probe/text.hpp"

// Making any bytes safe to show or to save.
namespace layerbench {

/// `text` with nothing that a terminal would act on. Line feeds and tabs stay.
std::string printable(std::string_view text);

/// `text` as a TOML string on one line.
std::string toml_string(std::string_view text);

/// `text` as a TOML key, quoted only if it must be.
std::string toml_key(std::string_view text);

}  // namespace layerbench
