#pragma once

#include "harness/commands/command.hpp"

namespace layerbench {

/// Parses the command line and runs the command that it names.
ExitCode run_command_line(int argc, const char* const* argv);

}  // namespace layerbench
