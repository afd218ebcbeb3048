#include "harness/system/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "harness/system/cpus.hpp"
#include "harness/system/files.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

void add_process(pid_t process, TreeUsage& usage) {
    const auto clock = cpu_clock_of(process);
    if (!clock) return;
    for (const pid_t thread : threads_of(process)) {
        const auto stat = read_task(process, thread);
        if (!stat) continue;
        if (is_working(stat->state)) usage.idle = false;
        usage.thread_cpu[thread] = stat->cpu;
        usage.last_cpus[thread] = stat->last_cpu;
        if (thread != process) continue;
        usage.reaped_cpu += stat->reaped_children_cpu;
        if (stat->ignores_sigchld) usage.discards_children = true;
    }
    usage.cpu += read_clock(*clock).value_or(0s);
    ++usage.processes;
}

}  // namespace

std::vector<pid_t> ProcessTree::processes() const {
    if (supervisor_ != 0) return descendants_of(supervisor_);
    std::vector<pid_t> all = tops_;
    for (const pid_t process : tops_) std::ranges::copy(descendants_of(process), std::back_inserter(all));
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
}

TreeUsage ProcessTree::usage() const {
    TreeUsage usage;
    for (const pid_t process : processes()) add_process(process, usage);
    if (supervisor_ != 0)
        usage.reaped_cpu += read_task(supervisor_, supervisor_).value_or(TaskStat{}).reaped_children_cpu;
    usage.cpu += usage.reaped_cpu;
    return usage;
}

std::vector<int> ProcessTree::allowed_cpus() const {
    std::set<int> cpus;
    for (const pid_t process : processes()) {
        for (const pid_t thread : threads_of(process))
            std::ranges::copy(affinity_of(thread), std::inserter(cpus, cpus.end()));
    }
    return {cpus.begin(), cpus.end()};
}

std::map<pid_t, double> ProcessTree::sleeps() const {
    std::map<pid_t, double> by_thread;
    for (const pid_t process : processes()) {
        for (const pid_t thread : threads_of(process)) {
            const auto status = try_read(fmt::format("/proc/{}/task/{}/status", process, thread));
            if (const auto count = number_in_field(status.value_or(""), "voluntary_ctxt_switches"))
                by_thread[thread] = *count;
        }
    }
    return by_thread;
}

// Threads are read one after another, so work that one hands to another could slip past a single
// reading. It cannot slip past two that show the same CPU time.
TreeUsage ProcessTree::settle(Duration limit) const {
    const auto deadline = Clock::now() + limit;
    for (TreeUsage before = usage();;) {
        if (!before.idle) std::this_thread::sleep_for(20us);
        TreeUsage after = usage();
        if (before.idle && after.idle && after.cpu == before.cpu) return after;
        if (Clock::now() >= deadline) {
            after.idle = false;
            return after;
        }
        before = std::move(after);
    }
}

pid_t ProcessTree::known_as(pid_t own_id) const {
    if (supervisor_ != 0) return own_id;
    for (const pid_t process : processes()) {
        const std::string status = try_read(fmt::format("/proc/{}/status", process)).value_or("");
        const std::size_t line_end = status.find('\n', status.find("NSpid:"));
        if (status.substr(0, line_end).ends_with(fmt::format("\t{}", own_id))) return process;
    }
    return 0;
}

bool ProcessTree::is_within_reach() const {
    return is_ours_ && std::ranges::all_of(tops_, [](pid_t process) { return ::kill(process, 0) == 0; });
}

void ProcessTree::terminate() const {
    signal(SIGTERM);
}

void ProcessTree::pause() const {
    signal(SIGSTOP);
}

void ProcessTree::resume() const {
    signal(SIGCONT);
}

void ProcessTree::signal(int number) const {
    if (!is_ours_) return;
    for (const pid_t process : processes()) ::kill(process, number);
}

}  // namespace layerbench
