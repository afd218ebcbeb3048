#pragma once

#include <optional>
#include <string>

#include "harness/model/samples.hpp"
#include "harness/system/progress.hpp"
#include "harness/system/repository.hpp"

namespace layerbench {

/// Two revisions of the user's repository, each built in a checkout of its own in the cache. A
/// commit's build is kept for next time; the working tree's is always made anew.
class GitBuilds {
public:
    /// `range` is BASE..HEAD or BASE...HEAD; without HEAD it means the working tree. `command` runs
    /// in each checkout's counterpart of the working folder.
    GitBuilds(const std::string& range, std::string command);

    void build(Progress& progress);

    [[nodiscard]] fs::path checkout(Side side) const;
    [[nodiscard]] std::string title(Side side) const;

    /// Where a path in the user's checkout is in this side's. Paths outside it stay as they are.
    [[nodiscard]] fs::path counterpart(Side side, const fs::path& path) const;

    /// Why this program cannot be one side's own build; empty if it can. An installed program, such as
    /// an interpreter, is fine.
    [[nodiscard]] std::string objection_to(const fs::path& program) const;

private:
    void build_side(Side side, Progress& progress) const;
    void evict_old_builds() const;

    Repository repository_;
    std::string command_;
    fs::path folder_;
    fs::path cache_;
    std::string base_;
    std::optional<std::string> head_;
    Descriptor lock_;
};

}  // namespace layerbench
