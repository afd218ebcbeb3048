#pragma once

#include <CLI/CLI.hpp>

#include "harness/commands/commands.hpp"
#include "harness/profile/settings.hpp"

namespace layerbench {

/// Declares the options that several commands have, and holds what was typed for them.
class SharedOptions {
protected:
    static CLI::Option* text(CLI::App& command, const std::string& option, const std::string& value_name,
                             std::optional<std::string>& value, const std::string& help) {
        return command
            .add_option_function<std::string>(
                option, [&value](const std::string& given) { value = given; }, help)
            ->type_name(value_name);
    }

    void add_load(CLI::App& command) {
        for (const auto& setting : load_settings()) {
            const auto set = [this, key = setting.first](const std::string& given) {
                options_.selection.load[key] = given;
            };
            command.add_option_function<std::string>(option_for(setting.first), set, setting.second.help)
                ->type_name("VALUE")
                ->group("Load");
        }
        text(command, "--json", "FILE", options_.json, "Also write the result, with its raw samples");
        text(command, "--html", "FILE", options_.html, "Also write a report, as one page");
    }

    CLI::Option* add_workload(CLI::App& command) {
        Selection& selection = options_.selection;
        command
            .add_option("--profile", selection.profiles,
                        "A workload; repeatable (./layerbench.toml, else GET /)")
            ->type_name("NAME|FILE")
            ->allow_extra_args(false);
        text(command, "--path", "PATH", selection.path, "The request's path");
        add_load(command);
        return text(command, "--server", "CMD", selection.server,
                    "The server (the profile's, else the bundled app)");
    }

    void add_subject(CLI::App& command) {
        CLI::Option* server = add_workload(command);
        text(command, "--url", "URL", options_.selection.url, "A server that is already running on loopback")
            ->excludes(server);
    }

    void add_max_time(CLI::App& command, const std::string& help) {
        command.add_option("--max-time", options_.max_time, help + " (60s)")->type_name("TIME");
    }

    void add_journal_file(CLI::App& command) {
        command.add_option("--journal", options_.journal, "The journal (layerbench-journal.toml)")
            ->type_name("FILE");
    }

    void add_strict(CLI::App& command) {
        command.add_flag("--strict", options_.strict, "Exit with 4 when inconclusive");
    }

    void add_instructions(CLI::App& command,
                          const std::string& help = "Count instructions too, with valgrind") {
        command.add_flag("--instructions", options_.instructions, help);
    }

    void add_allow_different(CLI::App& command) {
        command.add_flag("--allow-different-reply", options_.allow_different_reply,
                         "Head's reply is meant to differ");
    }

    void add_remote(CLI::App& command) {
        Selection& selection = options_.selection;
        const std::string group = "Load from other machines";
        command
            .add_option("--load-via", selection.load_via,
                        "Runs a generator for the turns, as 'ssh gen1' does; repeatable")
            ->type_name("CMD")
            ->allow_extra_args(false)
            ->group(group);
        text(command, "--listen", "ADDRESS", selection.listen,
             "This host's address for servers to listen on: {address} (127.0.0.1)")
            ->group(group);
        text(command, "--remote-layerbench", "PATH", selection.remote_program,
             "What layerbench is called there (layerbench)")
            ->group(group);
    }

    Options options_;
};

}  // namespace layerbench
