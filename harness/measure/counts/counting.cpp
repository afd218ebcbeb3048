#include "harness/measure/counts/counting.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/model/problem.hpp"

namespace layerbench {
namespace {

struct CountingTool {
    CountSamples (*count)(Launcher&, const Subject&, CountPlan);
    const char* name;
    const char* remedy;
};

const std::map<Counter, CountingTool>& tools() {
    static const std::map<Counter, CountingTool> all{
        {Counter::allocations, {count_allocations, "the allocation shim", "try it with LD_PRELOAD by hand"}},
        {Counter::syscalls, {count_syscalls, "strace", "it needs ptrace: see layerbench doctor"}},
        {Counter::switches, {count_context_switches, "the count of switches", "run it again"}},
        {Counter::locks, {count_lock_waits, "strace", "it needs ptrace: see layerbench doctor"}},
        {Counter::instructions,
         {count_instructions, "valgrind",
          "build without -march=native and -gsplit-dwarf, and with -gdwarf-4, or install a newer valgrind"}}};
    return all;
}

/// Whether the tool is to blame for a failure: a tool that cannot run a server fails every time,
/// while the server runs well without it. One that crashes now and then, or gives a wrong reply, is not
/// excused.
bool is_tools_fault(const Problem& problem, const std::function<void()>& count, Launcher& launcher,
                    const Subject& subject) {
    if (problem.code != ProblemCode::server_exited && problem.code != ProblemCode::not_listening &&
        problem.code != ProblemCode::unanswered) {
        return false;
    }
    try {
        count();
        return false;
    } catch (const InvalidRun&) {
        BuiltinLoad{*launcher.start(subject), Connections::one}.run({.time = 2s, .requests = 1000});
        return true;
    }
}

/// Why counting failed; empty if it did not.
std::string attempt(Counter counter, Launcher& launcher, const Subject& subject,
                    const std::function<void()>& count) {
    const CountingTool& tool = tools().at(counter);
    if (subject.spec.running_at) return "counting needs a process of its own: use --server in place of --url";
    if (subject.traits.is_out_of_reach && counter != Counter::switches)
        return "only root may look into a container of another user: run layerbench as root";
    try {
        launcher.problems().without_stops(count);
        return {};
    } catch (const Uncountable& reason) {
        return reason.what();
    } catch (const InvalidRun& invalid) {
        if (!is_tools_fault(invalid.problem, count, launcher, subject)) throw;
        const auto lines = split(invalid.problem.output, "\n");
        return fmt::format("{} could not run the server{}; {}", tool.name,
                           lines.empty() ? "" : fmt::format(" ({})", trimmed(lines.front()).substr(0, 160)),
                           tool.remedy);
    }
}

CountSamples count_with(Counter counter, Launcher& launcher, const Subject& subject, CountPlan plan,
                        Progress& progress) {
    const CountingTool& tool = tools().at(counter);
    progress.detail(tool.name);
    CountSamples samples;
    std::string reason =
        attempt(counter, launcher, subject, [&] { samples = tool.count(launcher, subject, plan); });
    return reason.empty() ? samples : CountSamples{.unavailable = std::move(reason)};
}

}  // namespace

CounterSet usual_counters(bool with_instructions) {
    CounterSet counters{Counter::allocations, Counter::syscalls};
    if (with_instructions) counters.insert(Counter::instructions);
    return counters;
}

void take_counts(Launcher& launcher, const Subject& subject, const CounterSet& counters, ServerSamples& into,
                 Progress& progress, CountPlan plan) {
    progress.stage("counting " + subject.name);
    for (const Counter counter : counters)
        into.counts[counter] = count_with(counter, launcher, subject, plan, progress);
}

bool recount(Launcher& launcher, const Subject& subject, Counter counter, ServerSamples& into,
             Progress& progress, CountPlan plan) {
    progress.stage(fmt::format("counting {} again", subject.name));
    CountSamples samples = count_with(counter, launcher, subject, plan, progress);
    if (!samples.unavailable.empty()) {
        launcher.problems().note(ProblemCode::adjusted, subject.name,
                                 "It could not be counted again: " + samples.unavailable + ".");
        return false;
    }
    into.recounts[counter].push_back(std::move(samples));
    return true;
}

void count_connection_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    CheckSeries series;
    const std::string reason = attempt(Counter::allocations, launcher, subject, [&] {
        series = count_allocations_for_connections(launcher, subject);
    });
    into.checked[Metric::allocations_per_connection].push_back(
        reason.empty() ? series : CheckSeries{.unavailable = reason});
}

void find_leak_sites(Launcher& launcher, const Subject& subject, Connections connections, ServerSamples& into,
                     Progress& progress) {
    progress.stage("finding where " + subject.name + " leaks");
    const std::string reason = attempt(Counter::allocations, launcher, subject, [&] {
        into.leak_sites = trace_leak_sites(launcher, subject, connections);
    });
    if (!reason.empty())
        launcher.problems().note(ProblemCode::adjusted, subject.name,
                                 "The leak's call site is unavailable: " + reason + ".");
}

}  // namespace layerbench
