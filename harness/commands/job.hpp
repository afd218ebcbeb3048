#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "harness/commands/command.hpp"
#include "harness/commands/shared_flags.hpp"
#include "harness/model/result.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

/// One run of a measuring command. Only commands see it: they hand its parts to what they call.
struct Job {
    Result result;
    Progress progress;
    std::mt19937_64 random;
    Secrets secrets;  ///< Of every profile: a server may log one that another profile sends.

    /// Moves the harness to the generator's CPUs, and runs the profile's dependencies while `measure` lasts.
    void with_launcher(const Profile& profile, const std::function<void(Launcher&)>& measure);

    /// Analyses the samples, and adds them and their figures to the result.
    void add(const RunSamples& samples, const Rule& rule = {});
};

/// What a command saves of a result by itself. It runs before any printing, which a closed pipe could end.
using Keeping = std::function<void(const Result&)>;

/// Adds the result to the journal, if there is a note. Refuses at once a journal that could not take it.
Keeping journal_keeping(const NoteFlags& notes);

/// What every measuring command does around `measure`: records the host, turns an InvalidRun into
/// an invalid result, prints the result and saves it.
Result run_job(const std::string& command, const JobOptions& options, const std::vector<Profile>& profiles,
               const std::function<void(Job&)>& measure, const Keeping& keep = {});

/// `run_job` for a command that measures one profile after another.
Result run_on_each(const std::string& command, const JobOptions& options,
                   const std::vector<Profile>& profiles, const std::function<void(Job&, Launcher&)>& measure,
                   const Keeping& keep = {});

ExitCode exit_code_of(const Result& result);

/// The result as text for standard output, in colour if that is wanted.
std::string terminal_text(const Result& result);

}  // namespace layerbench
