#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/history.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// The user's repository, which is only ever read: not even its list of worktrees changes.
class Repository {
public:
    /// The one that holds `folder`.
    explicit Repository(const fs::path& folder);

    /// Whether the folder is in a repository that has a commit.
    static bool has_commit_around(const fs::path& folder);

    [[nodiscard]] const fs::path& top() const { return top_; }

    /// The commit's full id. Refuses a name that is no commit here.
    [[nodiscard]] std::string resolve(const std::string& name) const;
    [[nodiscard]] std::string merge_base(const std::string& a, const std::string& b) const;

    /// The short id and the subject.
    [[nodiscard]] std::string describe(const std::string& commit) const;

    /// The contents of a file in the commit, by its path in the user's checkout. Nothing if it is not there.
    [[nodiscard]] std::optional<std::string> read(const std::string& commit, const fs::path& file) const;

    [[nodiscard]] std::string subject_of(const std::string& commit) const;
    [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const;

    /// The commit and its first parents, oldest first, less the ancestors of `known`.
    [[nodiscard]] std::vector<std::string> first_parents(const std::string& commit,
                                                         const std::vector<std::string>& known) const;

    /// Those with this key, in the commits that `head` has and `base` lacks.
    [[nodiscard]] std::vector<Trailer> trailers(const std::string& key, const std::string& base,
                                                const std::string& head) const;

    /// The files at or below a path of the working tree that git does not ignore, named from the top.
    [[nodiscard]] std::vector<fs::path> working_files(const fs::path& path) const;

    /// Takes a checkout that has the files of `from` to another commit. Returns the files that differ, and
    /// leaves the others, and whatever a build made, as they are.
    [[nodiscard]] std::vector<fs::path> move_checkout(const fs::path& checkout, const std::string& from,
                                                      const std::string& to) const;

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
