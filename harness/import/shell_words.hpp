#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

struct ShellCommand {
    std::vector<std::string> words;  ///< `$NAME` has become `${NAME}`, and a literal `${` is escaped.
    std::size_t line = 0;
    bool is_cut_short = false;  ///< A quote was never closed.
};

/// The commands of a script, as a POSIX shell splits them, or as Windows' cmd does where it has that shell's
/// carets. Nothing is run.
std::vector<ShellCommand> shell_commands(std::string_view script);

}  // namespace layerbench
