#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "harness/model/placeholders.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

struct Launch {
    std::vector<std::string> arguments;
    fs::path folder = ".";
    Environment environment;  ///< On top of the harness's own.
    std::vector<int> cpus;    ///< All that the harness was given, when empty.
    Duration grace = 1s;      ///< Between SIGTERM and SIGKILL.
    std::string release;      ///< A shell command that ends what it starts outside its tree.
    bool has_own_network = false;
};

std::vector<std::string> in_shell(const std::string& command);

/// A command and everything that it starts, under a supervisor. None of it outlives this object,
/// or the harness.
class Process {
public:
    explicit Process(const Launch& launch);
    Process(Process&&) = delete;
    ~Process();

    /// The command's processes are this one's descendants.
    [[nodiscard]] pid_t supervisor() const { return supervisor_; }

    /// The command's wait status, if it ends within `limit`. A daemon's children may live on.
    std::optional<int> wait(Duration limit);

    /// The same with no limit but an interrupt.
    int wait_for_end();

    /// Whether the command has failed, or its whole tree has ended.
    bool is_down();

    /// Ends the tree, and returns the last of its output.
    const std::string& stop();

private:
    bool receive(int timeout_ms);

    Descriptor channel_;
    pid_t supervisor_ = 0;
    std::optional<int> status_;
    bool empty_ = false;
    std::string output_;
};

struct Finished {
    int status = 0;  ///< From wait(2).
    std::string output;
};

/// Runs a command to its end.
Finished run(const Launch& launch);

struct Captured {
    bool ok = false;
    std::string output;  ///< All of standard output.
    std::string errors;  ///< The last of standard error.
};

/// Runs a command for what it prints.
Captured capture(Launch launch);

/// "exited with status 1", or "was killed by signal 11 (Segmentation fault)".
std::string describe_status(int status);

}  // namespace layerbench
