#include "harness/import/shell_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/model/credentials.hpp"

namespace layerbench {
namespace {

constexpr std::string_view output_prefix = "${OUTPUT_";

/// A value that doubles with each line must not fill the memory.
constexpr std::size_t longest_shell_value = std::size_t{1} << 20;

}  // namespace

ShellInput output_of(const ShellCommand& command) {
    const std::vector<std::string>& words = command.words;
    const auto text = [](std::string bytes) {
        return ShellInput{std::make_shared<std::string>(std::move(bytes))};
    };
    if (words[0] == "cat" && words.size() <= 2)
        return words.size() == 1 ? command.input : ShellInput{.file = words[1]};
    if (words[0] == "printf" && words.size() == 3 && words[1] == "%s") return text(words[2]);
    if (words.size() < 2) return {};
    if (words[0] == "printf" && words.size() == 2 && words[1].find_first_of("%\\") == std::string::npos)
        return text(words[1]);
    const bool ends_line = words[1] != "-n";
    if (words[0] != "echo" || (ends_line && words[1].starts_with('-'))) return {};
    return text(fmt::format("{}{}", fmt::join(words.begin() + (ends_line ? 1 : 2), words.end(), " "),
                            ends_line ? "\n" : ""));
}

bool is_assignment(std::string_view word) {
    const auto end =
        std::ranges::find_if(word, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return end != word.begin() && end != word.end() && *end == '=';
}

void ShellVariables::run(const ShellCommand& command) {
    const std::vector<std::string>& words = command.words;
    if (words[0] == "for" || words[0] == "read" || words[0] == "unset") {
        for (const std::string& word : words) values_.erase(word);
    }
    const bool declares =
        words[0] == "export" || words[0] == "readonly" || words[0] == "local" || words[0] == "$";
    if (!std::all_of(words.begin() + (declares ? 1 : 0), words.end(), is_assignment)) return;
    for (auto word = words.begin() + (declares ? 1 : 0); word != words.end(); ++word) {
        const std::string name = word->substr(0, word->find('='));
        const std::string value = word->substr(name.size() + 1);
        if (secret_name(name, value) || value.starts_with(output_prefix) ||
            value.size() > longest_shell_value) {
            values_.erase(name);
        } else {
            values_[name] = value;
        }
    }
}

std::string ShellVariables::value_of(const std::string& name,
                                     const std::optional<std::string>& fallback) const {
    if (const auto found = values_.find(name); found != values_.end() && !(fallback && found->second.empty()))
        return found->second;
    if (fallback && !secret_name(name, *fallback)) return *fallback;
    return (std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "${ARGUMENT_" : "${") + name + "}";
}

std::string ShellVariables::substitute(const std::vector<ShellCommand>& commands, std::string_view source) {
    if (const auto known = commands.size() == 1 ? output_of(commands[0]).text : nullptr)
        return known->substr(0, known->find_last_not_of('\n') + 1);
    // The command's own words could hold a secret, so they are no part of the name.
    const std::string name = fmt::format("{}{}}}", output_prefix, output_names_.size() + 1);
    return output_names_.try_emplace(std::string{source}, name).first->second;
}

}  // namespace layerbench
