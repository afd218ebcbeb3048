#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/system/files.hpp"

namespace layerbench {

/// The user's repository, which is only ever read: not even its list of worktrees changes.
class Repository {
public:
    /// The one that holds `folder`.
    explicit Repository(const fs::path& folder);

    [[nodiscard]] const fs::path& top() const { return top_; }

    /// The commit's full id. Refuses a name that is no commit here.
    [[nodiscard]] std::string resolve(const std::string& name) const;
    [[nodiscard]] std::string merge_base(const std::string& a, const std::string& b) const;

    /// The short id and the subject.
    [[nodiscard]] std::string describe(const std::string& commit) const;

    /// Makes `target` a checkout of the commit, submodules included.
    void check_out(const std::string& commit, const fs::path& target) const;

    /// Makes `target` a copy of the working tree, with uncommitted and untracked files and without
    /// ignored ones.
    void copy_working_tree(const fs::path& target) const;

private:
    [[noreturn]] void refuse(const std::string& what) const;

    fs::path top_;
};

}  // namespace layerbench
