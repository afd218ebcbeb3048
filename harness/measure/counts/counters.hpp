#pragma once

#include "harness/load/load_source.hpp"
#include "harness/subject/launcher.hpp"

// Each counter runs the examined subject in a process of its own, under its tool. They throw Uncountable, and
// InvalidRun when the server fails under the tool.
namespace layerbench {

/// A counter cannot be used on this server. The message is the reason, with its remedy.
class Uncountable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Patience {
    none,      ///< The server is known to do nothing between requests.
    brief,     ///< Stops as soon as every request has had the same count.
    thorough,  ///< Also waits for work that requests leave to a timer.
};

struct CountPlan {
    Patience patience = Patience::brief;
    bool with_sites = false;
};

CountSamples count_allocations(Launcher& launcher, const Subject& subject, CountPlan plan);
CountSamples count_syscalls(Launcher& launcher, const Subject& subject, CountPlan plan);
CountSamples count_instructions(Launcher& launcher, const Subject& subject, CountPlan plan);
CountSamples count_context_switches(Launcher& launcher, const Subject& subject, CountPlan plan);
CountSamples count_lock_waits(Launcher& launcher, const Subject& subject, CountPlan plan);

CheckSeries count_allocations_for_connections(Launcher& launcher, const Subject& subject);
std::vector<Site> trace_leak_sites(Launcher& launcher, const Subject& subject, Connections connections);

}  // namespace layerbench
