#pragma once

#include <map>
#include <optional>

#include "harness/import/shell_words.hpp"

// What can be known of a script's effects without running it.
namespace layerbench {

/// The output of `echo`, `printf` and `cat`. Empty for any other command.
ShellInput output_of(const ShellCommand& command);

/// Whether the word starts with `NAME=`.
bool is_assignment(std::string_view word);

class ShellVariables {
public:
    /// Takes note of what the command sets.
    void run(const ShellCommand& command);

    /// Its value, or else the fallback of `${NAME:-fallback}`, or else `${NAME}`. A secret is never filled
    /// in.
    [[nodiscard]] std::string value_of(const std::string& name,
                                       const std::optional<std::string>& fallback) const;

    /// What `$(...)` gives for these commands, or a `${NAME}` that stands for it. `source` is their text.
    std::string substitute(const std::vector<ShellCommand>& commands, std::string_view source);

private:
    std::map<std::string, std::string> values_;
    std::map<std::string, std::string, std::less<>> output_names_;  ///< By their source.
};

}  // namespace layerbench
