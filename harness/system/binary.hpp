#pragma once

#include <sys/types.h>

#include <string>

namespace layerbench {

/// What a running program shows of how it was built.
struct BuildTraits {
    std::string program;
    std::string sanitizer;  ///< Empty for none.
    bool unoptimized = false;
    bool is_static = false;
    std::string allocator;  ///< The library, when it is not the C library's.
    std::string compiler;   ///< From the ELF .comment section.
};

BuildTraits inspect_build(pid_t process);

}  // namespace layerbench
