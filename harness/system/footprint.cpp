#include "harness/system/footprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "harness/system/files.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

/// The number on a line such as "Pss:   12 kB". Zero if there is none.
double number_after(const std::string& text, const std::string& name) {
    const std::size_t at = text.find("\n" + name + ":");
    return at == std::string::npos ? 0 : std::strtod(&text[at + name.size() + 2], nullptr);
}

bool has_ended(pid_t process) {
    const auto stat = read_task(process, process);
    return !stat || stat->state == 'Z' || stat->state == 'X';
}

}  // namespace

std::optional<Footprint> read_footprint(const ProcessTree& tree) {
    Footprint sum;
    for (const pid_t process : tree.processes()) {
        const fs::path folder = fmt::format("/proc/{}", process);
        const auto pages = try_read(folder / "smaps_rollup");
        if (!pages && errno == EACCES && !has_ended(process)) return std::nullopt;
        const auto status = try_read(folder / "status");
        if (!pages || !status) continue;
        const double resident = 1024 * (number_after(*pages, "Pss") + number_after(*pages, "SwapPss"));
        sum.resident_bytes += resident;
        sum.peak_resident_bytes +=
            resident + 1024 * std::max(0.0, number_after(*status, "VmHWM") - number_after(*status, "VmRSS"));
        sum.threads += number_after(*status, "Threads");
        sum.descriptors += static_cast<double>(descriptors_of(process).size());
    }
    return sum.resident_bytes > 0 ? std::optional{sum} : std::nullopt;
}

}  // namespace layerbench
