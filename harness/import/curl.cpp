// curl commands, as a browser copies them, a README gives them or a script runs them.

#include <algorithm>
#include <set>

#include "harness/config/values.hpp"
#include "harness/import/curl_transfer.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_script_mib = 16;

bool is_curl_program(const std::string& word) {
    const std::string name = word.substr(word.find_last_of("/\\") + 1);
    return (name == "curl" || name == "curl.exe") && word.find("://") == std::string::npos;
}

/// A prompt may come before the program, and so may settings of the environment and a few of the shell's
/// words.
bool may_precede_program(const std::string& word) {
    static const std::set<std::string> words{"if",    "then",    "else",  "elif",  "do",   "while",
                                             "until", "!",       "{",     "time",  "exec", "sudo",
                                             "env",   "command", "nohup", "watch", "RUN"};
    return words.contains(word) || word.find('=') != std::string::npos ||
           std::string_view{"$>%:"}.find(word.empty() ? ' ' : word.back()) != std::string_view::npos ||
           (word.size() <= 3 &&
            std::ranges::none_of(word, [](unsigned char c) { return std::isalpha(c) != 0; }));
}

void add_curl_command(std::span<const std::string> words, const ShellCommand& command,
                      const ImportInput& input, RequestSink& sink) {
    const auto unless_left_out = [&](const auto& step) {
        try {
            step();
        } catch (const Unreplayable& obstacle) {
            sink.leave_out(obstacle.what(), command.line);
        } catch (const BadValue& bad) {
            input.refuse(bad.what(), command.line);
        }
    };
    unless_left_out([&] {
        const std::vector<CurlOption> options = curl_options(words);
        for (const char* sends_nothing : {"help", "manual", "version"}) {
            if (std::ranges::count(options, sends_nothing, &CurlOption::name) > 0) return;
        }
        for (auto first = options.begin();;) {
            const auto last = std::ranges::find(first, options.end(), "next", &CurlOption::name);
            unless_left_out([&] { add_curl_transfer({first, last}, command, input, sink); });
            if (last == options.end()) return;
            first = last + 1;
        }
    });
}

}  // namespace

void read_curl(ImportInput& input, RequestSink& sink) {
    bool has_curl = false;
    for (const ShellCommand& command : shell_commands(input.rest(max_script_mib))) {
        const std::vector<std::string>& words = command.words;
        if (command.is_cut_short)
            input.refuse("a quote in this command is never closed. Copy it again, whole.", command.line);
        const auto program = std::ranges::find_if_not(words, may_precede_program);
        if (program != words.end() && is_curl_program(*program)) {
            has_curl = true;
            add_curl_command({program + 1, words.end()}, command, input, sink);
        } else if (words[0].starts_with('-')) {
            input.refuse("this option stands outside any command. End the line before it with a backslash.",
                         command.line);
        } else if (std::ranges::any_of(words, [](const std::string& word) {
                       return word.find("curl") != std::string::npos;
                   })) {
            sink.leave_out("whose curl is inside another command", command.line);
        }
    }
    if (!has_curl) input.refuse("there is no curl command here. Name another format with --format.", 1);
}

}  // namespace layerbench
