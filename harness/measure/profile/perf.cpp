#include "harness/measure/profile/perf.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "harness/measure/profile/perf_access.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr Duration perf_patience = 60s;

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

std::string buffer_option(unsigned wanted_kib) {
    return fmt::format("--mmap-pages={}K", perf_buffer_kib(wanted_kib));
}

/// The rates are primes, so as not to fall in step with a timer. perf refuses one above the kernel's limit.
std::string event_option(const PerfSetup& setup, const char* name, long per_second, const char* terms = "") {
    return fmt::format("--event={}/name={},freq={}{}/{}", setup.event.substr(0, setup.event.find(':')), name,
                       std::min(per_second, std::max(setup.rate_limit - 1, 1L)), terms,
                       setup.sees_kernel ? "" : "u");
}

/// A kernel may refuse its own part of a call chain to a user who may not sample it.
std::vector<std::string> within_rights(const PerfSetup& setup, std::vector<std::string> options) {
    if (!setup.sees_kernel) options.emplace_back("--user-callchains");
    return options;
}

fs::path new_fifo(const fs::path& path) {
    if (::mkfifo(path.c_str(), 0600) != 0) throw_errno("making " + path.string());
    return path;
}

/// Keeps perf off the network, and out of the user's own settings and cache.
Environment perf_environment() {
    return {{"DEBUGINFOD_URLS", ""}, {"PERF_CONFIG", "/dev/null"}, {"LC_ALL", "C"}};
}

/// In a call chain, perf 6.1 prints offsets in the file and 6.12 prints addresses. Those that know the field
/// dsoff give the offset there.
const char* frame_fields() {
    static const bool knows_offsets =
        capture({.arguments = {"perf", "script", "--fields", "ip,dsoff", "--input", "/dev/null"},
                 .environment = perf_environment()})
            .errors.find("Invalid field") == std::string::npos;
    return knows_offsets ? ",ip,sym,dso,dsoff" : ",ip,sym,dso";
}

}  // namespace

PerfSetup choose_perf_setup(Unwinding unwinding) {
    if (!has_perf())
        throw PerfUnavailable{"perf is not installed for this kernel: run sudo apt-get install " +
                              perf_package()};
    const auto setup = [unwinding](const char* event, bool sees_kernel) {
        return PerfSetup{event, sees_kernel, unwinding, perf_rate_limit()};
    };
    if (may_sample(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true)) return setup("cycles", true);
    if (may_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true)) return setup("cpu-clock", true);
    // Without the kernel's share, only a clock's samples can be turned into time.
    if (may_sample(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false)) return setup("cpu-clock:u", false);
    throw PerfUnavailable{"perf events are denied: run " + perf_remedy()};
}

// DWARF copies a stack for each sample.
std::vector<std::string> cpu_events(const PerfSetup& setup, std::size_t cpus) {
    const bool by_dwarf = setup.unwinding == Unwinding::dwarf;
    // A call graph that is asked for one event alone lacks the registers to unwind by.
    return within_rights(setup,
                         {event_option(setup, "deep",
                                       !by_dwarf   ? 4999
                                       : cpus <= 2 ? 499
                                       : cpus <= 8 ? 127
                                                   : 31),
                          event_option(setup, "flat", 4999, ",call-graph=no"),
                          by_dwarf ? "--call-graph=dwarf,32768" : "--call-graph=fp", buffer_option(512)});
}

std::vector<std::string> stack_events(const PerfSetup& setup, std::size_t cpus) {
    return within_rights(setup, {event_option(setup, "deep",
                                              cpus <= 2   ? 3989
                                              : cpus <= 8 ? 1999
                                                          : 997),
                                 "--clockid=monotonic", "--call-graph=dwarf,16384", buffer_option(4096)});
}

std::vector<std::string> switch_events(const PerfSetup& setup) {
    if (!setup.sees_kernel) throw PerfUnavailable{"only the kernel sees a thread wait: run " + perf_remedy()};
    return {"--event=context-switches",
            "--count=1",
            "--switch-events",
            "--clockid=monotonic",
            setup.unwinding == Unwinding::dwarf ? "--call-graph=dwarf,16384" : "--call-graph=fp",
            buffer_option(8192)};
}

double perf_clock() {
    return seconds(*read_clock(CLOCK_MONOTONIC));
}

PerfRecording::PerfRecording(const std::vector<std::string>& events, const std::vector<pid_t>& processes,
                             const std::vector<int>& own_cpus) {
    const fs::path pipe = new_fifo(folder_.path() / "hold");
    const fs::path commands = new_fifo(folder_.path() / "commands");
    const fs::path acknowledgements = new_fifo(folder_.path() / "acknowledgements");
    commands_ = Descriptor{::open(commands.c_str(), O_RDWR | O_CLOEXEC)};
    acknowledgements_ = Descriptor{::open(acknowledgements.c_str(), O_RDWR | O_CLOEXEC)};

    std::vector<std::string> arguments{
        "perf",           "record",
        "--pid",          fmt::to_string(fmt::join(processes, ",")),
        "--output",       folder_.path() / "perf.data",
        "--no-buildid",   "--no-buildid-cache",
        "--no-bpf-event", fmt::format("--control=fifo:{},{}", commands.string(), acknowledgements.string())};
    arguments.insert(arguments.end(), events.begin(), events.end());
    // perf starts this command once it is recording, and stops when the command ends.
    arguments.insert(arguments.end(), {"--", "cat", pipe});
    perf_.emplace(Launch{.arguments = arguments, .environment = perf_environment(), .cpus = own_cpus});

    for (const auto deadline = Clock::now() + perf_patience; !hold_; pause_for(5ms)) {
        if (perf_->is_down() || Clock::now() > deadline) give_up(perf_->stop());
        hold_ = Descriptor{::open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
    }
}

void PerfRecording::set_sampling(bool on) {
    const std::string_view command = on ? "enable\n" : "disable\n";
    if (::write(commands_.get(), command.data(), command.size()) < 0)
        throw_errno("telling perf to pause or go on");
    pollfd answer{acknowledgements_.get(), POLLIN};
    for (const auto deadline = Clock::now() + perf_patience; ::poll(&answer, 1, 50) <= 0;
         throw_if_interrupted()) {
        if (perf_->is_down() || Clock::now() > deadline) give_up(perf_->stop());
    }
    std::array<char, 16> text{};
    if (::read(acknowledgements_.get(), text.data(), text.size()) < 0) throw_errno("reading perf's answer");
}

std::string PerfRecording::finish(const std::string& fields, const std::vector<std::string>& options) {
    stop();
    for (const auto deadline = Clock::now() + perf_patience; !perf_->wait(50ms) && Clock::now() < deadline;)
        throw_if_interrupted();
    if (perf_->wait(0s) != 0) give_up(perf_->stop());
    Launch launch{.arguments = {"perf", "script", "--input", folder_.path() / "perf.data", "--no-demangle",
                                "--no-inline", "--fields", fields + frame_fields()},
                  .environment = perf_environment()};
    launch.arguments.insert(launch.arguments.end(), options.begin(), options.end());
    Captured script = capture(launch);
    if (!script.ok) give_up(script.errors);
    return std::move(script.output);
}

void PerfRecording::give_up(const std::string& output) const {
    throw_if_interrupted();
    auto lines = split(output, "\n");
    std::erase_if(lines,
                  [](std::string_view line) { return line.starts_with("Events "); });  // Of each pause.
    lines.resize(std::min<std::size_t>(lines.size(), 2));
    throw PerfUnavailable{
        fmt::format("perf failed ({}). If it was denied, run {}", fmt::join(lines, " "), perf_remedy())};
}

}  // namespace layerbench
