#pragma once

#include <functional>
#include <memory>
#include <string>

#include "harness/commands/flags.hpp"

namespace layerbench {

enum class ExitCode { ok = 0, worse = 1, usage = 2, invalid = 3, inconclusive = 4, harness_failed = 5 };

struct Command {
    std::string name;
    std::string purpose;
    std::string example;  ///< Its arguments, for --help.

    /// Declares its flags, and returns what runs it once they have been parsed.
    std::function<std::function<ExitCode()>(Flags&)> declare;
    std::vector<std::string> usual;  ///< The options that --help shows first. Empty if it has few.
    bool hidden = false;
};

/// For `Command::declare`. `Options` holds the flags as they were typed, and has `declare(Flags&)`.
template <typename Options>
auto with_options(ExitCode (*run)(const Options&)) {
    return [run](Flags& flags) -> std::function<ExitCode()> {
        const auto options = std::make_shared<Options>();
        options->declare(flags);
        return [run, options] { return run(*options); };
    };
}

// Each is in the file of its name.
Command ladder_command();
Command compare_command();
Command bisect_command();
Command rank_command();
Command capacity_command();
Command count_command();
Command gate_command();
Command hotspots_command();
Command sweep_command();
Command init_command();
Command import_command();
Command doctor_command();
Command calibrate_command();
Command journal_command();
Command report_command();
Command schema_command();
Command generate_command();

}  // namespace layerbench
