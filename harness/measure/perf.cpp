#include "harness/measure/perf.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/perf_event.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr Duration perf_patience = 60s;
constexpr const char* perf_remedy =
    "run sudo sysctl kernel.perf_event_paranoid=1, or in a container add the capability PERFMON";

// Asked of the kernel, since perf falls back on another event by itself and says so only in passing.
bool may_sample(std::uint32_t type, std::uint64_t config, bool with_kernel) {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = type;
    event.config = config;
    event.sample_period = 1'000'000;
    event.disabled = 1;
    event.exclude_hv = 1;
    event.exclude_kernel = with_kernel ? 0 : 1;
    return static_cast<bool>(Descriptor{
        static_cast<int>(::syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC))});
}

/// Keeps perf off the network, and out of the user's own settings and cache.
Environment perf_environment() {
    return {{"DEBUGINFOD_URLS", ""}, {"PERF_CONFIG", "/dev/null"}, {"LC_ALL", "C"}};
}

}  // namespace

PerfSetup choose_perf_setup(Unwinding unwinding) {
    if (!find_program("perf"))
        throw PerfUnavailable{
            "perf is not installed: run sudo apt-get install linux-perf (on Ubuntu, linux-tools-generic)"};
    if (may_sample(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true)) return {"cycles", true, unwinding};
    if (may_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true)) return {"cpu-clock", true, unwinding};
    // Without the kernel's share, only a clock's samples can be turned into time.
    if (may_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false))
        return {"cpu-clock:u", false, unwinding};
    throw PerfUnavailable{std::string{"perf events are denied: "} + perf_remedy};
}

PerfRecording::PerfRecording(const PerfSetup& setup, const std::vector<pid_t>& processes,
                             const std::vector<int>& own_cpus) {
    const fs::path pipe = folder_.path() / "hold";
    if (::mkfifo(pipe.c_str(), 0600) != 0) throw_errno("making " + pipe.string());

    // Primes, so as not to fall in step with a timer. DWARF copies a stack for each sample.
    std::vector<std::string> arguments{"perf",          "record",
                                       "--event",       setup.event,
                                       "--freq",        setup.unwinding == Unwinding::dwarf ? "499" : "4999",
                                       "--pid",         fmt::to_string(fmt::join(processes, ",")),
                                       "--output",      folder_.path() / "perf.data",
                                       "--no-buildid",  "--no-buildid-cache",
                                       "--no-bpf-event"};
    if (setup.unwinding != Unwinding::none)
        arguments.emplace_back(setup.unwinding == Unwinding::dwarf ? "--call-graph=dwarf,32768"
                                                                   : "--call-graph=fp");
    // perf starts this command once it is recording, and stops when the command ends.
    arguments.insert(arguments.end(), {"--", "cat", pipe});
    perf_.emplace(Launch{.arguments = arguments, .environment = perf_environment(), .cpus = own_cpus});

    for (const auto deadline = Clock::now() + perf_patience; !hold_; pause_for(5ms)) {
        if (perf_->is_down() || Clock::now() > deadline) give_up(perf_->stop());
        hold_ = Descriptor{::open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
    }
}

StackWeights PerfRecording::finish() {
    stop();
    if (perf_->wait(perf_patience) != 0) give_up(perf_->stop());
    const Captured script =
        capture({.arguments = {"perf", "script", "--input", folder_.path() / "perf.data", "--fields",
                               "period,ip,sym,dso", "--no-demangle", "--no-inline"},
                 .environment = perf_environment()});
    if (!script.ok) give_up(script.errors);
    return with_short_names(parse_perf_script(script.output));
}

void PerfRecording::give_up(const std::string& output) const {
    throw_if_interrupted();
    auto lines = split(output, "\n");
    lines.resize(std::min<std::size_t>(lines.size(), 2));
    throw PerfUnavailable{
        fmt::format("perf failed ({}). If it was denied, {}", fmt::join(lines, " "), perf_remedy)};
}

}  // namespace layerbench
