#include "harness/commands/cli.hpp"

#include <CLI/CLI.hpp>

#include "harness/system/host.hpp"

namespace layerbench {

ExitCode run_command_line(int argc, const char* const* argv) {
    CLI::App app{"Measures C++ HTTP servers: what each layer costs, and whether a change helped.",
                 "layerbench"};
    app.set_version_flag("--version", "layerbench " + describe_toolchain().layerbench);
    app.require_subcommand(0, 1);
    app.footer(
        "CMD is a shell command. {port} and {threads} in it are replaced, and PORT is set.\n"
        "Exit codes: 0 fine, 1 worse or over budget, 2 bad input, 3 invalid run,\n"
        "4 inconclusive (with --strict, or where it may be 10% worse), 5 layerbench itself failed.");

    std::function<ExitCode()> chosen;
    for (const Command& command :
         {ladder_command(), compare_command(), capacity_command(), count_command(), gate_command(),
          hotspots_command(), sweep_command(), init_command(), import_command(), doctor_command(),
          calibrate_command(), journal_command(), report_command(), generate_command()}) {
        CLI::App& own = *app.add_subcommand(command.name, command.purpose);
        own.footer("Example: layerbench " + command.name + " " + command.example);
        if (command.hidden) own.group("");
        Flags flags{own};
        own.callback([&chosen, run = command.declare(flags)] { chosen = run; });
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

void Flags::argument(const std::string& name, std::string& value, const std::string& help) {
    command_.add_option(name, value, help)->required();
}

}  // namespace layerbench
