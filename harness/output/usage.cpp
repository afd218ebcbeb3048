#include "harness/output/usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace layerbench {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
    std::string escaped;
    for (const char c : text) {
        if (special.find(c) != std::string_view::npos) escaped += '\\';
        escaped += c;
    }
    return escaped;
}

std::string fish_quote(std::string_view text) {
    return "'" + with_backslashes(text, "\\'") + "'";
}

std::string roff_text(std::string_view text) {
    return "\\&" +
           replace_all(replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq"),
                       "\n", "\n\\&");
}

}  // namespace

std::string bash_completion(const Usage& usage) {
    std::string names;
    std::string values;
    std::string options;
    for (const CommandUsage& command : usage.commands) {
        names += command.name + " ";
        std::string own = "--help";
        std::string arguments;
        for (const OptionUsage& option : command.options) {
            const std::string choices = fmt::to_string(fmt::join(option.choices, " "));
            if (option.is_argument()) {
                if (!choices.empty())
                    arguments = fmt::format("    {},*) words='{}' ;;\n", command.name, choices);
                continue;
            }
            own += " " + option.name;
            if (!choices.empty())
                values += fmt::format("    {},{}) words='{}' ;;\n", command.name, option.name, choices);
        }
        values += arguments;
        options += fmt::format("    {}) words='{}' ;;\n", command.name, own);
    }
    return fmt::format(R"sh(_layerbench() {{
    local words=
    case ${{COMP_WORDS[1]}},$3 in
{}    esac
    [[ $2 != -* ]] || case ${{COMP_WORDS[1]}} in
{}    esac
    [ "$COMP_CWORD" != 1 ] || words='{}--help --version'
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _layerbench layerbench
)sh",
                       values, options, names);
}

std::string zsh_completion(const Usage& usage) {
    std::string names;
    std::string cases;
    for (const CommandUsage& command : usage.commands) {
        names += "    " + shell_quote(command.name + ":" + command.purpose) + "\n";
        cases += command.name + ") _arguments";
        for (const OptionUsage& option : command.options) {
            const std::string value = fmt::format(
                ":{}:{}", with_backslashes(option.is_argument() ? option.name : option.value, ":"),
                option.choices.empty() ? "_files" : fmt::format("({})", fmt::join(option.choices, " ")));
            cases += " \\\n    " + shell_quote(option.is_argument()
                                                   ? "*" + value
                                                   : fmt::format("*{}[{}]{}", option.name,
                                                                 with_backslashes(option.help, "[]:\\"),
                                                                 option.value.empty() ? "" : value));
        }
        cases += " ;;\n";
    }
    return fmt::format(
        "#compdef layerbench\n_layerbench() {{\nlocal -a choices=(\n{})\n(( CURRENT > 2 )) || {{ _describe "
        "command choices; "
        "return; }}\n"
        "shift words\n(( CURRENT-- ))\ncase $words[1] in\n{}esac\n}}\n"
        "if [[ $funcstack[1] = _layerbench ]]; then _layerbench \"$@\"; else compdef _layerbench layerbench; "
        "fi\n",
        names, cases);
}

std::string fish_completion(const Usage& usage) {
    std::string text;
    for (const CommandUsage& command : usage.commands) {
        text += fmt::format("complete -c layerbench -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                            fish_quote(command.purpose));
        for (const OptionUsage& option : command.options) {
            if (option.is_argument() && option.choices.empty()) continue;
            text += fmt::format("complete -c layerbench -n '__fish_seen_subcommand_from {}'{}{} -d {}\n",
                                command.name, option.is_argument() ? "" : " -l " + option.name.substr(2),
                                !option.choices.empty()
                                    ? fmt::format(" -x -a '{}'", fmt::join(option.choices, " "))
                                : option.value.empty() ? ""
                                                       : " -r",
                                fish_quote(option.help));
        }
    }
    return text;
}

std::string man_page(const Usage& usage) {
    std::string text = fmt::format(
        ".TH LAYERBENCH 1 \"\" \"layerbench {}\"\n.SH NAME\nlayerbench \\- measure C++ HTTP servers\n"
        ".SH SYNOPSIS\n.B layerbench\n.I COMMAND\n[OPTIONS]\n.SH DESCRIPTION\n{}\n.PP\n{}\n.SH COMMANDS\n",
        usage.version, roff_text(usage.purpose), roff_text(usage.notes));
    for (const CommandUsage& command : usage.commands) {
        text += fmt::format(".SS {}\n{}\n.PP\n.EX\n{}\n.EE\n", command.name, roff_text(command.purpose),
                            roff_text(command.example));
        for (const OptionUsage& option : command.options) {
            text += fmt::format(
                ".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff_text(option.name), roff_text(option.value),
                roff_text(option.choices.empty()
                              ? option.help
                              : fmt::format("{}: {}", option.help, fmt::join(option.choices, ", "))));
        }
    }
    return text + ".SH SEE ALSO\nThe manual is in share/doc/layerbench.\n";
}

}  // namespace layerbench
