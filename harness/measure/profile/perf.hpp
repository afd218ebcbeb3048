#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/system/files.hpp"
#include "harness/system/process.hpp"

namespace layerbench {

/// There can be no profile here. The message names the remedy.
class PerfUnavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Unwinding { dwarf, frame_pointers };

struct PerfSetup {
    std::string event;
    bool sees_kernel = false;
    Unwinding unwinding = Unwinding::dwarf;
    long rate_limit = 0;  ///< Of samples a second.

    /// Whether the periods of its samples are nanoseconds.
    [[nodiscard]] bool is_clock() const { return event.starts_with("cpu-clock"); }
};

/// The best event that this user may sample here. Throws PerfUnavailable.
PerfSetup choose_perf_setup(Unwinding unwinding);

/// Options of `perf record` for a server on so many CPUs. The event "flat" has many samples of the running
/// function, and "deep" fewer of the whole stack.
std::vector<std::string> cpu_events(const PerfSetup& setup, std::size_t cpus);

/// Likewise for "deep" alone, with many samples in a short time, and their moments by our clock.
std::vector<std::string> stack_events(const PerfSetup& setup, std::size_t cpus);

/// Likewise for the stack at each context switch, and its moments by our clock.
std::vector<std::string> switch_events(const PerfSetup& setup);

/// The time by that clock, in seconds.
double perf_clock();

/// `perf record` on some running processes, from construction to `finish`. Throws PerfUnavailable.
class PerfRecording {
public:
    PerfRecording(const std::vector<std::string>& events, const std::vector<pid_t>& processes,
                  const std::vector<int>& own_cpus);

    /// Pauses or goes on. While it is paused, perf costs the processes next to nothing.
    void set_sampling(bool on);

    /// Stops recording, without waiting for perf.
    void stop() { hold_ = {}; }

    /// What `perf script` prints with these options: for each sample, `fields` and then its frames.
    std::string finish(const std::string& fields, const std::vector<std::string>& options = {});

private:
    [[noreturn]] void give_up(const std::string& output) const;

    ScratchDir folder_;
    Descriptor commands_;
    Descriptor acknowledgements_;
    std::optional<Process> perf_;
    Descriptor hold_;
};

}  // namespace layerbench
