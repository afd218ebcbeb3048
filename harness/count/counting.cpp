#include "harness/count/counting.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/count/counters.hpp"
#include "harness/count/windows.hpp"
#include "harness/errors.hpp"

namespace layerbench {
namespace {

struct Tool {
    void (*count)(const Bench&, const Subject&, ServerResult&);
    const char* name;
    const char* remedy;
    std::vector<Metric> metrics;  ///< The first is the one that votes.
};

const std::map<Counter, Tool>& tools() {
    static const std::map<Counter, Tool> all{
        {Counter::allocations,
         {count_allocations,
          "the allocation shim",
          "try it with LD_PRELOAD by hand",
          {Metric::allocations_per_request, Metric::allocated_bytes_per_request,
           Metric::unfreed_bytes_per_request, Metric::loaded_allocations_per_request}}},
        {Counter::syscalls,
         {count_syscalls,
          "strace",
          "it needs ptrace: see layerbench doctor",
          {Metric::syscalls_per_request}}},
        {Counter::instructions,
         {count_instructions,
          "valgrind",
          "build without -march=native and with -gdwarf-4, or install a newer valgrind",
          {Metric::instructions_per_request}}}};
    return all;
}

/// Whether the tool is to blame for a failure: a tool that cannot run a server fails every time,
/// while the server runs well without it. One that crashes now and then, or gives a wrong reply, is not
/// excused.
bool is_tools_fault(const Problem& problem, const Tool& tool, const Bench& bench, const Subject& subject) {
    if (problem.code != ProblemCode::server_exited && problem.code != ProblemCode::not_listening &&
        problem.code != ProblemCode::unanswered) {
        return false;
    }
    try {
        ServerResult unused;
        tool.count(bench, subject, unused);
        return false;
    } catch (const InvalidRun&) {
        Server bare{bench, subject};
        Client{bare, Client::Load::one_connection}.run({.time = 2s, .requests = 1000});
        return true;
    }
}

/// Why counting failed; empty if it did not.
std::string attempt(const Tool& tool, const Bench& bench, const Subject& subject, ServerResult& into) {
    if (subject.spec.running_at) return "counting needs a process of its own: use --server in place of --url";
    try {
        tool.count(bench, subject, into);
        return {};
    } catch (const Uncountable& reason) {
        return reason.what();
    } catch (const InvalidRun& invalid) {
        if (!is_tools_fault(invalid.problem, tool, bench, subject)) throw;
        const auto lines = split(invalid.problem.output, "\n");
        return fmt::format("{} could not run the server{}; {}", tool.name,
                           lines.empty() ? "" : fmt::format(" ({})", trimmed(lines.front()).substr(0, 160)),
                           tool.remedy);
    }
}

void note_unsteadiness(const Bench& bench, const ServerResult& server, Metric metric) {
    const Figure& figure = server.metrics.at(metric);
    if (figure.background) {
        bench.note(ProblemCode::background_work, server.name,
                   "It also works while it has no requests. That work was measured apart and taken out of "
                   "the counts, "
                   "which are therefore approximate (~).");
    } else if (figure.steady == false) {
        bench.note(ProblemCode::unsteady, server.name,
                   "Counts marked ~ differed between repeats, as with a cache or a growing container. The "
                   "mean is shown.");
    }
}

}  // namespace

CounterSet usual_counters(bool with_instructions) {
    CounterSet counters{Counter::allocations, Counter::syscalls};
    if (with_instructions) counters.insert(Counter::instructions);
    return counters;
}

Counter counter_for(Metric metric) {
    if (metric == Metric::syscalls_per_request) return Counter::syscalls;
    return metric == Metric::instructions_per_request ? Counter::instructions : Counter::allocations;
}

void take_counts(const Bench& bench, const Subject& subject, const CounterSet& counters, ServerResult& into) {
    bench.stage("counting " + subject.name);
    for (const Counter counter : counters) {
        const Tool& tool = tools().at(counter);
        bench.job.progress.detail(tool.name);
        if (const std::string reason = attempt(tool, bench, subject, into); !reason.empty()) {
            for (const Metric metric : tool.metrics) into.metrics[metric] = Figure::missing(reason);
        }
        note_unsteadiness(bench, into, tool.metrics.front());
    }
}

void find_sites(const Bench& bench, const Subject& subject, ServerResult& into) {
    if (!(value_of(into.metrics, Metric::allocations_per_request) > 0)) return;
    bench.stage("finding where " + subject.name + " allocates");
    Tool tool = tools().at(Counter::allocations);
    tool.count = trace_allocation_sites;
    if (const std::string reason = attempt(tool, bench, subject, into); !reason.empty()) {
        bench.note(ProblemCode::adjusted, subject.name, "Call sites are unavailable: " + reason + ".");
    }
}

}  // namespace layerbench
