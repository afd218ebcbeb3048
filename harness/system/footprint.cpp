#include "harness/system/footprint.hpp"

#include <algorithm>

#include "harness/system/files.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

double number_after(const std::string& text, const std::string& name) {
    return number_in_field(text, name).value_or(0);
}

bool has_ended(pid_t process) {
    const auto stat = read_task(process, process);
    return !stat || stat->state == 'Z' || stat->state == 'X';
}

}  // namespace

std::optional<Footprint> read_footprint(const ProcessTree& tree, const fs::path& root) {
    Footprint sum;
    double shared_huge_bytes = 0;
    for (const pid_t process : tree.processes()) {
        const fs::path folder = root / "proc" / std::to_string(process);
        const auto pages = try_read(folder / "smaps_rollup");
        if (!pages && errno == EACCES && !has_ended(process)) return std::nullopt;
        const auto status = try_read(folder / "status");
        if (!pages || !status) continue;
        const double resident = 1024 * (number_after(*pages, "Pss") + number_after(*pages, "SwapPss") +
                                        number_after(*pages, "Private_Hugetlb"));
        shared_huge_bytes = std::max(shared_huge_bytes, 1024 * number_after(*pages, "Shared_Hugetlb"));
        sum.resident_bytes += resident;
        sum.peak_resident_bytes +=
            resident + 1024 * std::max(0.0, number_after(*status, "VmHWM") - number_after(*status, "VmRSS"));
        sum.threads += number_after(*status, "Threads");
        sum.descriptors += static_cast<double>(descriptors_of(process).size());
    }
    sum.resident_bytes += shared_huge_bytes;
    sum.peak_resident_bytes += shared_huge_bytes;
    return sum.resident_bytes > 0 ? std::optional{sum} : std::nullopt;
}

}  // namespace layerbench
