#pragma once

#include <vector>

#include "harness/model/placeholders.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

inline constexpr unsigned most_layouts = 64;

/// The programs and libraries of one checkout, each linked with its functions in several orders.
class Layouts {
public:
    /// What makes a build in this checkout link everything `count` more times. Its commands need no change:
    /// GCC and Clang look for the linker on COMPILER_PATH.
    static Environment for_build(const fs::path& checkout, unsigned count);

    /// Finds what such a build made.
    Layouts(const fs::path& checkout, unsigned count);

    [[nodiscard]] unsigned count() const { return count_; }

    /// Whether this program has them, or some library does, which it may load.
    [[nodiscard]] bool reach(const fs::path& program) const;

    /// While it lives, the checkout's files are those of one layout. What starts meanwhile keeps them.
    class InPlace {
    public:
        InPlace(const Layouts& layouts, unsigned index);
        InPlace(InPlace&&) = delete;
        ~InPlace();

    private:
        const Layouts& layouts_;
    };

private:
    struct Linked {
        fs::path file;
        fs::path layouts;  ///< With "." and a number after it, the file of one.
        fs::path original;
    };

    unsigned count_;
    std::vector<Linked> files_;
};

}  // namespace layerbench
