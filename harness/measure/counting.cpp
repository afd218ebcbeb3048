#include "harness/measure/counting.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/measure/counters.hpp"
#include "harness/measure/windows.hpp"
#include "harness/model/problem.hpp"

namespace layerbench {
namespace {

struct CountingTool {
    std::function<void(Launcher&, const Subject&, ServerSamples&)> count;
    const char* name;
    const char* remedy;
};

const std::map<Counter, CountingTool>& tools() {
    static const std::map<Counter, CountingTool> all{
        {Counter::allocations, {count_allocations, "the allocation shim", "try it with LD_PRELOAD by hand"}},
        {Counter::syscalls, {count_syscalls, "strace", "it needs ptrace: see layerbench doctor"}},
        {Counter::instructions,
         {count_instructions, "valgrind",
          "build without -march=native and with -gdwarf-4, or install a newer valgrind"}}};
    return all;
}

/// Whether the tool is to blame for a failure: a tool that cannot run a server fails every time,
/// while the server runs well without it. One that crashes now and then, or gives a wrong reply, is not
/// excused.
bool is_tools_fault(const Problem& problem, const CountingTool& tool, Launcher& launcher,
                    const Subject& subject) {
    if (problem.code != ProblemCode::server_exited && problem.code != ProblemCode::not_listening &&
        problem.code != ProblemCode::unanswered) {
        return false;
    }
    try {
        ServerSamples unused;
        tool.count(launcher, subject, unused);
        return false;
    } catch (const InvalidRun&) {
        BuiltinLoad{*launcher.start(subject), Connections::one}.run({.time = 2s, .requests = 1000});
        return true;
    }
}

/// Why counting failed; empty if it did not.
std::string attempt(const CountingTool& tool, Launcher& launcher, const Subject& subject,
                    ServerSamples& into) {
    if (subject.spec.running_at) return "counting needs a process of its own: use --server in place of --url";
    try {
        tool.count(launcher, subject, into);
        return {};
    } catch (const Uncountable& reason) {
        return reason.what();
    } catch (const InvalidRun& invalid) {
        if (!is_tools_fault(invalid.problem, tool, launcher, subject)) throw;
        const auto lines = split(invalid.problem.output, "\n");
        return fmt::format("{} could not run the server{}; {}", tool.name,
                           lines.empty() ? "" : fmt::format(" ({})", trimmed(lines.front()).substr(0, 160)),
                           tool.remedy);
    }
}

}  // namespace

CounterSet usual_counters(bool with_instructions) {
    CounterSet counters{Counter::allocations, Counter::syscalls};
    if (with_instructions) counters.insert(Counter::instructions);
    return counters;
}

void take_counts(Launcher& launcher, const Subject& subject, const CounterSet& counters, ServerSamples& into,
                 Progress& progress) {
    progress.stage("counting " + subject.name);
    for (const Counter counter : counters) {
        const CountingTool& tool = tools().at(counter);
        progress.detail(tool.name);
        if (std::string reason = attempt(tool, launcher, subject, into); !reason.empty())
            into.counts[counter] = {.unavailable = std::move(reason)};
    }
}

void count_connection_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    CountingTool tool = tools().at(Counter::allocations);
    tool.count = count_allocations_for_connections;
    if (std::string reason = attempt(tool, launcher, subject, into); !reason.empty())
        into.checked[Metric::allocations_per_connection].push_back({.unavailable = std::move(reason)});
}

void find_leak_sites(Launcher& launcher, const Subject& subject, Connections connections, ServerSamples& into,
                     Progress& progress) {
    progress.stage("finding where " + subject.name + " leaks");
    CountingTool tool = tools().at(Counter::allocations);
    tool.count = [connections](Launcher& with, const Subject& traced, ServerSamples& samples) {
        trace_leak_sites(with, traced, connections, samples);
    };
    if (const std::string reason = attempt(tool, launcher, subject, into); !reason.empty())
        launcher.problems().note(ProblemCode::adjusted, subject.name,
                                 "The leak's call site is unavailable: " + reason + ".");
}

void find_sites(Launcher& launcher, const Subject& subject, ServerSamples& into, Progress& progress) {
    if (allocations_in(into) == 0) return;
    progress.stage("finding where " + subject.name + " allocates");
    CountingTool tool = tools().at(Counter::allocations);
    tool.count = trace_allocation_sites;
    if (const std::string reason = attempt(tool, launcher, subject, into); !reason.empty())
        launcher.problems().note(ProblemCode::adjusted, subject.name,
                                 "Call sites are unavailable: " + reason + ".");
}

}  // namespace layerbench
