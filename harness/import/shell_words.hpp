#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

/// What a command reads, as far as the script itself tells.
struct ShellInput {
    std::shared_ptr<std::string> text;  ///< Shared, since a here-document comes after its command has ended.
    std::string file;
};

struct ShellCommand {
    /// A variable that the script does not set, or that holds a secret, has become `${NAME}`. So has the
    /// output of another command. A literal `${` is escaped.
    std::vector<std::string> words;
    ShellInput input;
    std::size_t line = 0;
    bool is_cut_short = false;  ///< A quote was never closed.
};

/// The commands of a script, as a POSIX shell splits them, or as Windows' cmd does where it has that shell's
/// carets. Those within `$(...)` are among them. Nothing is run.
std::vector<ShellCommand> shell_commands(std::string_view script);

}  // namespace layerbench
