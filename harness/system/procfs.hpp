#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

// Reads processes from /proc. Any of them may be gone by the next call. The supervisor links this
// file alone, so it uses nothing else of the harness.
namespace layerbench {

struct TaskStat {
    char state = '?';
    pid_t parent = 0;
    Duration cpu{0};                  ///< In whole clock ticks.
    Duration reaped_children_cpu{0};  ///< Likewise.
    bool ignores_sigchld = false;
    int last_cpu = 0;
};

/// Whether a thread in this state is running, about to, or held by a tracer.
inline bool is_working(char state) {
    return state == 'R' || state == 'D' || state == 't';
}

std::optional<TaskStat> read_task(pid_t process, pid_t thread);

/// The number on a line such as "Pss:   12 kB", unless that is the first.
std::optional<double> number_in_field(const std::string& text, const std::string& name);

std::vector<pid_t> all_processes();
std::vector<pid_t> threads_of(pid_t process);
/// Other than standard input.
std::vector<int> descriptors_of(pid_t process);

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t process);

}  // namespace layerbench
