#include "harness/commands/cli.hpp"

#include <CLI/CLI.hpp>

#include "base/text.hpp"
#include "harness/output/usage.hpp"
#include "harness/system/host.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

/// CLI11 prints the groups in the order of their first options, and --help is the first of all.
void put_first(const std::vector<std::string>& usual, CLI::App& command) {
    if (usual.empty()) return;
    const std::string first = command.get_help_ptr()->get_group();
    for (CLI::Option* option : command.get_options()) {
        if (option->get_group() == first && option != command.get_help_ptr()) option->group("More options");
    }
    for (const std::string& name : usual) command.get_option(name)->group(first);
}

OptionUsage usage_of(const CLI::Option& option) {
    // With choices, CLI11 calls the type "FORMAT:{text,json}".
    const std::string type = option.get_items_expected_max() == 0 ? "" : option.get_type_name();
    const std::size_t list = std::min(type.find(":{"), type.size());
    const std::vector<std::string_view> choices = split(std::string_view{type}.substr(list), ":{,}");
    return {option.get_name(),
            option.get_positional() ? "" : type.substr(0, list),
            option.get_description(),
            {choices.begin(), choices.end()}};
}

Usage usage_of(const CLI::App& app) {
    Usage usage{describe_toolchain().version(), app.get_description(), app.get_footer()};
    for (const CLI::App* command :
         app.get_subcommands([](const CLI::App* each) { return !each->get_group().empty(); })) {
        CommandUsage& own = usage.commands.emplace_back(
            CommandUsage{command->get_name(), command->get_description(), command->get_footer()});
        for (const CLI::Option* option : command->get_options()) {
            if (option != command->get_help_ptr()) own.options.push_back(usage_of(*option));
        }
    }
    return usage;
}

/// One that prints what is made of all the commands' definitions.
Command describing_command(Command command, const CLI::App& app,
                           std::map<std::string, std::string (*)(const Usage&)> writers) {
    command.declare = [&app, writers](Flags& flags) -> std::function<ExitCode()> {
        const auto chosen = std::make_shared<std::string>(writers.begin()->first);
        std::vector<std::string> names;
        names.reserve(writers.size());
        for (const auto& writer : writers) names.push_back(writer.first);
        if (names.size() > 1) flags.argument("SHELL", *chosen, "For which").choices(names);
        return [&app, writers, chosen] {
            print(writers.at(*chosen)(usage_of(app)));
            return ExitCode::ok;
        };
    };
    return command;
}

}  // namespace

ExitCode run_command_line(int argc, const char* const* argv) {
    CLI::App app{"Measures C++ HTTP servers: what each layer costs, and whether a change helped.",
                 "layerbench"};
    app.set_version_flag("--version", "layerbench " + describe_toolchain().version());
    app.require_subcommand(0, 1);
    app.footer(
        "CMD is a shell command. {port} and {threads} in it are replaced, and PORT is set.\n"
        "Exit codes: 0 fine, 1 worse or over budget, 2 bad input, 3 invalid run,\n"
        "4 inconclusive (with --strict, or where it may be 10% worse), 5 layerbench itself failed.");

    std::function<ExitCode()> chosen;
    for (const Command& command :
         {ladder_command(), compare_command(), bisect_command(), rank_command(), capacity_command(),
          count_command(), gate_command(), hotspots_command(), sweep_command(), init_command(),
          import_command(), doctor_command(), calibrate_command(), journal_command(), report_command(),
          schema_command(), generate_command(),
          describing_command(
              {"completion", "Print the script that completes these commands in a shell", "bash"}, app,
              {{"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}}),
          describing_command({.name = "man-page", .purpose = "Print the man page", .hidden = true}, app,
                             {{"roff", man_page}})}) {
        CLI::App& own = *app.add_subcommand(command.name, command.purpose);
        own.footer("Example: layerbench " + command.name + " " + command.example);
        if (command.hidden) own.group("");
        Flags flags{own};
        own.callback([&chosen, run = command.declare(flags)] { chosen = run; });
        put_first(command.usual, own);
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? ExitCode::ok : ExitCode::usage;
    }
    if (chosen) return chosen();
    std::cerr << app.help();
    return ExitCode::usage;
}

Flag Flag::group(const std::string& heading) {
    return Flag{option_->group(heading)};
}

Flag Flag::choices(const std::vector<std::string>& values) {
    return Flag{option_->check(CLI::IsMember(values))};
}

Flag Flag::needs(Flag other) {
    return Flag{option_->needs(other.option_)};
}

Flag Flag::excludes(Flag other) {
    return Flag{option_->excludes(other.option_)};
}

Flag Flags::call(const std::string& name, const std::string& value_name,
                 const std::function<void(const std::string&)>& take, const std::string& help) {
    return Flag{command_.add_option_function<std::string>(name, take, help)->type_name(value_name)};
}

Flag Flags::repeatable(const std::string& name, const std::string& value_name,
                       std::vector<std::string>& values, const std::string& help) {
    return Flag{command_.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false)};
}

Flag Flags::toggle(const std::string& name, bool& value, const std::string& help) {
    return Flag{command_.add_flag(name, value, help)};
}

void Flags::arguments(const std::string& name, std::vector<std::string>& values, const std::string& help) {
    command_.add_option(name, values, help);
}

Flag Flags::argument(const std::string& name, std::string& value, const std::string& help) {
    return Flag{command_.add_option(name, value, help)->required()};
}

}  // namespace layerbench
