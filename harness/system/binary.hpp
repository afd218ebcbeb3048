#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/paths.hpp"

namespace layerbench {

/// Of a program that has the C++ library linked into it, where no preloaded library can stand in for it.
enum class OperatorNew {
    standard,  ///< It calls malloc for every block. So does that of a program which loads the library.
    replaced,
    unknown,  ///< There are no symbols to tell by.
};

/// What a running program shows of how it was built.
struct BuildTraits {
    std::string program;
    std::string sanitizer;  ///< Empty for none.
    bool unoptimized = false;
    bool is_static = false;
    bool uses_musl = false;
    std::string allocator;  ///< The library, when it is not the C library's.
    std::string compiler;   ///< From the ELF .comment section.
    std::string clang;      ///< Likewise. Its programs name GCC too, which built the files that start them.
    std::string
        framework;        ///< The name of an example under examples/rungs, where it uses that one's library.
    std::string runtime;  ///< One with a heap of its own, such as Node.js.
    OperatorNew operator_new = OperatorNew::standard;

    /// When the newest of the program and its libraries was written, leaving out those of the system.
    std::optional<fs::file_time_type> built_at;
};

BuildTraits inspect_build(pid_t process);

}  // namespace layerbench
