#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/text.hpp"
#include "harness/measure/counters.hpp"
#include "harness/measure/route_counts.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr unsigned valgrind_window = 200;

class Callgrind {
public:
    [[nodiscard]] Instrument instrument() const {
        return {
            .wrapper = {"valgrind", "--tool=callgrind", "--quiet", "--trace-children=yes", "--dump-line=no",
                        "--callgrind-out-file=" + replace_all(folder_.path().string(), "%", "%%") +
                            "/dump.%p",
                        prefix_option()},
            .slowdown = 10};
    }

    /// Each dump holds what its process has executed since the last.
    Totals read(const ProcessTree& tree) {
        const std::vector<pid_t> processes = tree.processes();
        for (const pid_t process : processes) dump(process);
        std::size_t whole = 0;
        for (const auto& entry : fs::directory_iterator{folder_.path()}) {
            const std::string name = entry.path().filename();
            if (!name.starts_with("dump.")) continue;
            // dump.PID stays empty until its process ends. dump.PID.N was asked for, and is finished.
            const bool was_asked_for = std::ranges::count(name, '.') == 2;
            if (add_dump(entry.path())) {
                fs::remove(entry.path());
                whole += was_asked_for ? 1 : 0;
            } else if (was_asked_for) {
                refuse_short_dump();
            }
        }
        if (whole < processes.size()) refuse_short_dump();
        return {{key_of(Metric::instructions_per_request), total_}};
    }

private:
    [[noreturn]] static void refuse_short_dump() {
        throw std::runtime_error{
            "callgrind's output was cut short, so its count would be too low. Check the free space in "
            "TMPDIR, and ulimit -f."};
    }

    [[nodiscard]] std::string prefix_option() const {
        return "--vgdb-prefix=" + (folder_.path() / "vgdb").string();
    }

    void dump(pid_t process) const {
        const std::string status = try_read(fmt::format("/proc/{}/status", process)).value_or("");
        if (status.find(fmt::format("\nUid:\t{}\t", ::getuid())) == std::string::npos) {
            throw Uncountable{
                "the server changes user, and valgrind cannot follow that: run layerbench as that user"};
        }
        // vgdb's own timeout does not cover its wait to connect.
        Process vgdb{
            {{"vgdb", fmt::format("--pid={}", process), prefix_option(), "--max-invoke-ms=10", "dump"}}};
        for (const auto deadline = Clock::now() + 30s; !vgdb.wait(50ms) && Clock::now() < deadline;)
            throw_if_interrupted();
        if (vgdb.wait(0s) != 0)
            throw Uncountable{"vgdb could not reach the server, which takes ptrace: see layerbench doctor"};
    }

    bool add_dump(const fs::path& file) {
        std::ifstream lines{file};
        for (std::string line; std::getline(lines, line);) {
            if (!line.starts_with("totals:") || lines.eof()) continue;
            total_ += std::atof(&line[7]);
            return true;
        }
        return false;
    }

    ScratchDir folder_;
    double total_ = 0;
};

}  // namespace

CountSamples count_instructions(Launcher& launcher, const Subject& subject, CountPlan /*plan*/) {
    if (!find_program("valgrind"))
        throw Uncountable{"valgrind is not installed: sudo apt-get install valgrind"};
    if (!subject.traits.build.sanitizer.empty())
        throw Uncountable{"valgrind cannot run a sanitizer build: measure a release build"};
    if (subject.traits.busy_polls)
        throw Uncountable{"the server never goes idle, so its instructions go by time and not by requests"};
    Callgrind callgrind;
    const auto running = launcher.start(subject, callgrind.instrument());
    Server& server = *running;
    Pacer pacer{server};
    return count_visits(server, pacer, Counter::instructions, valgrind_window,
                        [&] { return callgrind.read(server.tree()); });
}

}  // namespace layerbench
