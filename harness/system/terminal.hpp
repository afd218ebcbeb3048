#pragma once

#include <string_view>

namespace layerbench {

/// Writes to standard output. A failure, such as a full disk, is an error.
void print(std::string_view text);

/// Whether standard output is a terminal that takes colour, and NO_COLOR is unset or empty.
bool takes_colour();

}  // namespace layerbench
