#pragma once

#include "harness/model/profile.hpp"
#include "harness/model/wire.hpp"
#include "harness/system/cpus.hpp"
#include "loadgen/workload.hpp"

namespace layerbench {

/// What stays the same through all of a profile's measurements. Making one starts nothing.
struct Setup {
    Profile profile;
    Traffic traffic;
    loadgen::Scenario scenario;  ///< The same routes as they go on the wire.
    Placement cpus;
    unsigned load_threads = 1;
    loadgen::Link link;  ///< As the profile states it. A subject may be found to speak TLS besides.

    /// Adds the secrets that its requests use.
    static Setup of(const Profile& profile, Secrets& secrets);

    /// Whether each of the generator's threads has a CPU to itself, on which it may poll.
    [[nodiscard]] bool allows_polling() const { return !cpus.overlaps() && load_threads <= cpus.load.size(); }

    /// The cores that neither server nor generator has. Without any, the server's: a generator that polls
    /// would keep a dependency waiting.
    [[nodiscard]] std::vector<int> dependency_cpus() const;

    /// Those on which a server's threads can run at the same time: all that can be spared, up to eight, and
    /// the generator's too if fewer than two can. A choice by --server-cpus is kept to.
    [[nodiscard]] std::vector<int> wide_cpus() const;

    [[nodiscard]] bool expects_failures() const;
    [[nodiscard]] bool is_mix() const { return !profile.requests.empty(); }

    [[nodiscard]] Conditions conditions() const;

    /// The profile's load, with only the expectations that it states.
    [[nodiscard]] loadgen::Workload workload() const;
};

/// The reason where `wide_cpus` are no more than one.
inline constexpr const char* too_few_cpus = "one CPU cannot show contention: allow two or more";

/// Those that its commands, its environment and its template name.
void add_secrets_of(const ServerSpec& server, Secrets& secrets);
void add_secrets_of(const std::map<std::string, DependencySpec>& dependencies, Secrets& secrets);

/// Refuses a profile that cannot be measured here.
void check_profile(const Profile& profile);

/// As far as the profile alone settles them. Not for saving: its headers still hold their credentials.
Conditions conditions_of(const Profile& profile);

}  // namespace layerbench
