#include <fstream>

#include "harness/measure/counters.hpp"
#include "harness/measure/windows.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr unsigned strace_window = 200;

/// Counts calls by name in strace's log as it grows. A call counts when it begins, which strace
/// writes at once, so the one that an idle server is blocked in is always on the same side.
class TraceLog {
public:
    explicit TraceLog(fs::path file) : file_{std::move(file)} {}

    Totals read() {
        std::ifstream log{file_};
        log.seekg(offset_);
        for (std::string line; std::getline(log, line);) {
            // "1234  name(0x3, ..." begins a call. Signals, exits and resumed calls have no such name.
            const std::size_t start = line.find_first_not_of("0123456789 ");
            const std::size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", start);
            if (!in_mid_line_ && end != std::string::npos && end > start && line[end] == '(') {
                ++totals_[line.substr(start, end - start)];
                ++totals_[key_of(Metric::syscalls_per_request)];
            }
            in_mid_line_ = log.eof();
            offset_ += std::ssize(line) + (in_mid_line_ ? 0 : 1);
        }
        return totals_;
    }

private:
    fs::path file_;
    std::streamoff offset_ = 0;
    bool in_mid_line_ = false;
    Totals totals_;
};

}  // namespace

void count_syscalls(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    if (!find_program("strace")) throw Uncountable{"strace is not installed: sudo apt-get install strace"};
    if (subject.traits.busy_polls)
        throw Uncountable{"the server never goes idle, so its syscalls go by time and not by requests"};
    const ScratchDir folder;
    const fs::path file = folder.path() / "trace";
    // Raw arguments keep the request, and any secret in it, out of the log.
    const auto running = launcher.start(
        subject, {.wrapper = {"strace", "-f", "-qq", "-e", "raw=all", "-o", file}, .slowdown = 3});
    Server& server = *running;
    Pacer pacer{server};
    TraceLog log{file};
    const CountSamples samples = count_in_windows(pacer, strace_window, [&] { return log.read(); });
    if (samples.windows.back().counts.empty())
        throw Uncountable{"strace recorded nothing: see layerbench doctor"};
    into.counts[Counter::syscalls] = samples;
}

}  // namespace layerbench
