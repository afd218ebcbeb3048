#include "harness/measure/counts/rings.hpp"

#include <fmt/format.h>

#include "harness/system/files.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {

std::optional<double> RingMeter::read(const ProcessTree& tree) {
    for (const pid_t process : tree.processes()) {
        for (const int descriptor : descriptors_of(process)) {
            const std::string info =
                try_read(fmt::format("/proc/{}/fdinfo/{}", process, descriptor)).value_or("");
            if (const auto tail = number_in_field(info, "CqTail"))
                completions_[static_cast<std::uint64_t>(number_in_field(info, "ino").value_or(0))] = *tail;
        }
    }
    if (completions_.empty()) return std::nullopt;
    double sum = 0;
    for (const auto& [inode, count] : completions_) sum += count;
    return sum;
}

}  // namespace layerbench
