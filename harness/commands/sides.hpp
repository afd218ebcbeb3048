#pragma once

#include <map>
#include <optional>
#include <vector>

#include "harness/commands/revised.hpp"
#include "harness/system/git_builds.hpp"

namespace layerbench {

struct SideOptions {
    std::optional<std::string> base;
    std::optional<std::string> head;
    std::optional<std::string> git;
    BuildOptions building;
    std::optional<std::string> layouts;

    void declare(Flags& flags);
    [[nodiscard]] std::optional<unsigned> parsed_layouts() const;
};

/// Where a comparison's two servers come from: two commands, or two revisions built from git. A revision runs
/// as its own copy of the profile's file says, and the workload is the same for both.
class Sides {
public:
    /// Refuses options that do not fit together, and revisions that do not exist.
    Sides(const SideOptions& options, ServerChoice choice, const std::vector<Profile>& profiles);

    [[nodiscard]] bool come_from_git() const { return builds_.has_value(); }

    /// Makes the sides those of this profile, and builds them. It gains the dependencies that only a side
    /// has.
    void prepare(Profile& profile, Progress& progress);

    /// Whether base has the profile's file, and not the profile.
    [[nodiscard]] bool profile_is_new() const { return servers_.at(Side::base).lacks_profile; }

    /// Whether the revisions say different things of the server.
    [[nodiscard]] bool servers_differ() const { return servers_differ_; }

    [[nodiscard]] Subject subject(Side side) const;

    /// Those with this key, in the commits that head adds.
    [[nodiscard]] std::vector<Trailer> trailers(const std::string& key) const {
        return builds_ ? builds_->trailers(key) : std::vector<Trailer>{};
    }

    /// Refuses a side that runs a program other than its own build.
    void check_program(const Subject& examined, const ProblemLog& problems) const;

private:
    [[nodiscard]] RevisedServer server_of(Side side, const Profile& profile) const;
    void build(Progress& progress);

    const SideOptions& options_;
    ServerChoice choice_;
    bool servers_differ_ = false;
    std::map<Side, RevisedServer> servers_;
    std::map<std::string, DependencySpec> heads_dependencies_;
    std::optional<GitBuilds> builds_;
    std::map<Side, std::shared_ptr<const Layouts>> layouts_;
};

}  // namespace layerbench
