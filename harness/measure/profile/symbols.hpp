#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/measure/profile/debug_info.hpp"

namespace layerbench {

/// Turns return addresses into functions and lines, reading each program or library once.
class Symbols {
public:
    /// `code_root` stands for "/" in the paths of the processes' files.
    explicit Symbols(std::string code_root) : code_root_{std::move(code_root)} {}

    /// The process must still be alive.
    void want(pid_t process, std::span<const std::uintptr_t> addresses);

    void resolve();

    /// Innermost first, with a frame for each inlined call. Valid while this object is.
    [[nodiscard]] Stack stack(pid_t process, std::span<const std::uintptr_t> addresses) const;

private:
    struct Mapping {
        std::uintptr_t start;
        std::uintptr_t bias;  ///< An address, less this, is what the file's debug information calls it.
        std::string module;
    };

    using Mappings = std::map<std::uintptr_t, Mapping>;  ///< By their end.

    [[nodiscard]] Mappings read_mappings(pid_t process) const;
    [[nodiscard]] const Mapping* mapping_of(pid_t process, std::uintptr_t address) const;

    std::string code_root_;
    std::map<pid_t, Mappings> processes_;
    std::map<std::string, FramesByAddress> modules_;
};

}  // namespace layerbench
