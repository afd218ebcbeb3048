#pragma once

#include <optional>
#include <vector>

#include "harness/commands/commands.hpp"
#include "harness/git/builds.hpp"
#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// Where a comparison's two servers come from: two commands, or two revisions built from git.
class Sides {
public:
    /// Refuses options that do not fit together, and revisions that do not exist.
    Sides(const Options& options, const std::vector<Profile>& profiles);

    void build(Progress& progress);

    [[nodiscard]] Subject subject(Side side, const Profile& profile) const;

    /// Empty unless the sides come from git.
    [[nodiscard]] std::string revision(Side side) const;

    /// Refuses a side that runs a program other than its own build.
    void check_program(const Bench& bench, const Subject& examined) const;

private:
    const Options& options_;
    std::optional<GitBuilds> builds_;
};

}  // namespace layerbench
