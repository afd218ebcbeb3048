#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/commands/commands.hpp"
#include "harness/trial/bench.hpp"

namespace layerbench {

/// The selected profiles, each checked, so that bad input is refused before anything is measured.
std::vector<Profile> checked_profiles(const Options& options);

/// What every measuring command does around `measure`: records the host, turns an InvalidRun into
/// an invalid result, prints the result and saves it.
Result run_job(const std::string& command, const Options& options, const std::vector<Profile>& profiles,
               const std::function<void(Job&)>& measure);

ExitCode exit_code_of(const Result& result, bool strict);

/// Writes to standard output. A failure, such as a full disk, is an error.
void print(std::string_view text);

}  // namespace layerbench
