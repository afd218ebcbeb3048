#pragma once

#include "base/paths.hpp"
#include "base/time.hpp"

namespace layerbench {

/// A built checkout with a copy of its files, from which whatever a server has written there is undone.
class AsBuilt {
public:
    /// A checkout that is built again and again has a copy for each `name`.
    explicit AsBuilt(fs::path checkout, std::string name = {})
        : checkout_{std::move(checkout)}, name_{std::move(name)} {}

    /// Copies the files as they are now.
    void keep() const;
    [[nodiscard]] bool is_kept() const;
    void discard() const { fs::remove_all(copy()); }

    /// Returns whether anything had changed.
    bool restore() const;  // NOLINT(modernize-use-nodiscard)

    /// The same after a process has ended. A large checkout takes a while to look through. So for as long as
    /// nothing was written, that is not done for every brief process.
    void restore_after_process();

private:
    [[nodiscard]] fs::path copy() const { return checkout_ / (".git/layerbench-as-built" + name_); }

    fs::path checkout_;
    std::string name_;
    bool is_written_to_ = false;
    Clock::time_point next_look_;
};

}  // namespace layerbench
