#pragma once

#include <optional>
#include <vector>

#include "harness/commands/flags.hpp"
#include "harness/subject/problem_log.hpp"
#include "harness/subject/subject.hpp"
#include "harness/system/git_builds.hpp"

namespace layerbench {

struct SideOptions {
    std::optional<std::string> base;
    std::optional<std::string> head;
    std::optional<std::string> git;
    std::optional<std::string> build;

    void declare(Flags& flags);
};

/// Where a comparison's two servers come from: two commands, or two revisions built from git.
class Sides {
public:
    /// Refuses options that do not fit together, and revisions that do not exist.
    Sides(const SideOptions& options, bool server_given, const std::vector<Profile>& profiles);

    [[nodiscard]] bool come_from_git() const { return builds_.has_value(); }

    void build(Progress& progress);

    [[nodiscard]] Subject subject(Side side, const Profile& profile) const;

    /// Empty unless the sides come from git.
    [[nodiscard]] std::string revision(Side side) const;

    /// Refuses a side that runs a program other than its own build.
    void check_program(const Subject& examined, const ProblemLog& problems) const;

private:
    const SideOptions& options_;
    std::optional<GitBuilds> builds_;
};

}  // namespace layerbench
