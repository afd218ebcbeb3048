#pragma once

#include <string>
#include <vector>

// The command line, as shells and man are told of it.
namespace layerbench {

struct OptionUsage {
    std::string name;   ///< With its dashes. An argument has none.
    std::string value;  ///< What its value is called. Empty if it takes none.
    std::string help;
    std::vector<std::string> choices;

    [[nodiscard]] bool is_argument() const { return !name.starts_with('-'); }
};

struct CommandUsage {
    std::string name;
    std::string purpose;
    std::string example;
    std::vector<OptionUsage> options;
};

struct Usage {
    std::string version;
    std::string purpose;
    std::string notes;
    std::vector<CommandUsage> commands;
};

std::string bash_completion(const Usage& usage);
std::string zsh_completion(const Usage& usage);
std::string fish_completion(const Usage& usage);
std::string man_page(const Usage& usage);

}  // namespace layerbench
