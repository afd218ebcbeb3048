#include <fmt/format.h>

#include <fstream>

#include "base/text.hpp"
#include "harness/measure/counters.hpp"
#include "harness/measure/windows.hpp"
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
        for (const pid_t process : tree.processes()) dump(process);
        for (const auto& entry : fs::directory_iterator{folder_.path()}) {
            if (entry.path().filename().string().starts_with("dump.") && add_dump(entry.path()))
                fs::remove(entry.path());
        }
        if (total_ == 0) throw Uncountable{"callgrind wrote no counts: check the free space in TMPDIR"};
        return {{key_of(Metric::instructions_per_request), total_}};
    }

private:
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
            if (!line.starts_with("totals:")) continue;
            total_ += std::atof(&line[7]);
            return true;
        }
        return false;
    }

    ScratchDir folder_;
    double total_ = 0;
};

}  // namespace

void count_instructions(Launcher& launcher, const Subject& subject, ServerSamples& into) {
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
    into.counts[Counter::instructions] =
        count_in_windows(pacer, valgrind_window, [&] { return callgrind.read(server.tree()); });
}

}  // namespace layerbench
