#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/measure/stacks.hpp"
#include "harness/system/files.hpp"
#include "harness/system/process.hpp"

namespace layerbench {

/// There can be no profile here. The message names the remedy.
class PerfUnavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Unwinding { none, dwarf, frame_pointers };

struct PerfSetup {
    std::string event;
    bool sees_kernel = false;
    Unwinding unwinding = Unwinding::none;
};

/// The best event that this user may sample here. Throws PerfUnavailable.
PerfSetup choose_perf_setup(Unwinding unwinding);

/// `perf record` on some running processes, from construction to `finish`. Throws PerfUnavailable.
class PerfRecording {
public:
    PerfRecording(const PerfSetup& setup, const std::vector<pid_t>& processes,
                  const std::vector<int>& own_cpus);

    /// Stops recording, without waiting for perf.
    void stop() { hold_ = {}; }
    StackWeights finish();

private:
    [[noreturn]] void give_up(const std::string& output) const;

    ScratchDir folder_;
    std::optional<Process> perf_;
    Descriptor hold_;
};

}  // namespace layerbench
