#include "harness/measure/counts/callgrind.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/measure/counts/counters.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr std::string_view totals_key = "\ntotals:";
constexpr std::size_t largest_dump = std::size_t{1} << 30;

[[noreturn]] void refuse_short_dump() {
    throw std::runtime_error{
        "callgrind's output was cut short, so its count would be too low. Check the free space in TMPDIR, "
        "and ulimit -f."};
}

}  // namespace

Callgrind::Callgrind(const Subject& subject) {
    if (subject.spec.is_image())
        throw Uncountable{"valgrind cannot enter a container: run the program with --server"};
    if (!find_program("valgrind"))
        throw Uncountable{"valgrind is not installed: sudo apt-get install valgrind"};
    if (!subject.traits.build.sanitizer.empty())
        throw Uncountable{"valgrind cannot run a sanitizer build: measure a release build"};
    if (subject.traits.busy_polls)
        throw Uncountable{"the server never goes idle, so its instructions go by time and not by requests"};
}

Instrument Callgrind::instrument(bool by_line) const {
    // A user's .valgrindrc and VALGRIND_OPTS could change what is counted, and debuginfod would download.
    Instrument instrument{
        .wrapper = {"valgrind", "--command-line-only=yes", "--tool=callgrind", "--quiet",
                    "--trace-children=yes", "--dump-line=no",
                    "--callgrind-out-file=" + replace_all(folder_.path().string(), "%", "%%") + "/dump.%p",
                    prefix_option()},
        .environment = {{"DEBUGINFOD_URLS", ""}},
        .slowdown = 10};
    if (by_line)
        instrument.wrapper.insert(instrument.wrapper.end(), {"--dump-line=yes", "--dump-instr=yes",
                                                             "--compress-pos=no", "--separate-recs=1"});
    return instrument;
}

std::vector<std::string> Callgrind::dumps(const ProcessTree& tree) {
    const std::vector<pid_t> processes = tree.processes();
    for (const pid_t process : processes) ask_for_dump(process);
    std::vector<std::string> all;
    std::size_t whole = 0;
    for (const auto& entry : fs::directory_iterator{folder_.path()}) {
        const std::string name = entry.path().filename();
        if (!name.starts_with("dump.")) continue;
        // dump.PID stays empty until its process ends. dump.PID.N was asked for, and is finished.
        const bool was_asked_for = std::ranges::count(name, '.') == 2;
        std::string text = try_read(entry.path(), largest_dump).value_or("");
        if (text.find('\n', std::min(text.rfind(totals_key), text.size() - 1) + 1) != std::string::npos) {
            fs::remove(entry.path());
            whole += was_asked_for ? 1 : 0;
            all.push_back(std::move(text));
        } else if (was_asked_for) {
            refuse_short_dump();
        }
    }
    if (whole < processes.size()) refuse_short_dump();
    return all;
}

std::string Callgrind::prefix_option() const {
    return "--vgdb-prefix=" + (folder_.path() / "vgdb").string();
}

void Callgrind::ask_for_dump(pid_t process) const {
    const std::string status = try_read(fmt::format("/proc/{}/status", process)).value_or("");
    if (status.find(fmt::format("\nUid:\t{}\t", ::getuid())) == std::string::npos) {
        throw Uncountable{
            "the server changes user, and valgrind cannot follow that: run layerbench as that user"};
    }
    // vgdb's own timeout does not cover its wait to connect.
    Process vgdb{{{"vgdb", fmt::format("--pid={}", process), prefix_option(), "--max-invoke-ms=10", "dump"}}};
    for (const auto deadline = Clock::now() + 30s; !vgdb.wait(50ms) && Clock::now() < deadline;)
        throw_if_interrupted();
    if (vgdb.wait(0s) != 0)
        throw Uncountable{"vgdb could not reach the server, which takes ptrace: see layerbench doctor"};
}

double total_in_dump(std::string_view dump) {
    return std::atof(std::string{dump.substr(dump.rfind(totals_key) + totals_key.size())}.c_str());
}

}  // namespace layerbench
