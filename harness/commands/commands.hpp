#pragma once

#include <optional>
#include <string>

#include "harness/errors.hpp"
#include "harness/profile/selection.hpp"

// One function per command. Options arrive as typed, and each command checks its own.
namespace layerbench {

struct Options {
    Selection selection;
    std::optional<std::string> json;
    std::optional<std::string> html;

    std::optional<std::string> base;
    std::optional<std::string> head;
    std::optional<std::string> git;
    std::optional<std::string> build;
    std::string margin = "2%";
    std::string max_time = "60s";
    std::optional<std::string> decide_by;
    std::optional<std::string> note;
    std::string journal = "layerbench-journal.toml";
    bool strict = false;
    bool allow_different_reply = false;

    bool sites = false;
    bool instructions = false;
    std::string budgets = "layerbench-budgets.toml";
    bool update = false;

    std::vector<std::string> over;

    std::vector<std::string> rules;
    std::optional<std::string> folded;
    std::string stacks = "dwarf";

    std::vector<std::string> callback;  ///< For `generate`: address, port and token.

    std::string result_file;
    std::string format = "text";
};

ExitCode ladder_command(const Options& options);
ExitCode compare_command(const Options& options);
ExitCode count_command(const Options& options);
ExitCode gate_command(const Options& options);
ExitCode sweep_command(const Options& options);
ExitCode hotspots_command(const Options& options);
ExitCode generate_command(const Options& options);
ExitCode init_command(const Options& options);
ExitCode doctor_command(const Options& options);
ExitCode calibrate_command(const Options& options);
ExitCode journal_command(const Options& options);
ExitCode report_command(const Options& options);

std::vector<std::string> report_formats();

}  // namespace layerbench
