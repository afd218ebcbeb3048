#pragma once

#include "harness/model/profile.hpp"
#include "harness/model/wire.hpp"
#include "harness/system/cpus.hpp"
#include "loadgen/workload.hpp"

namespace layerbench {

/// What stays the same through all of a profile's measurements. Making one starts nothing.
struct Setup {
    Profile profile;
    loadgen::Request request;  ///< As it goes on the wire.
    Placement cpus;
    unsigned load_threads = 1;

    /// Adds the secrets that its request uses.
    static Setup of(const Profile& profile, Secrets& secrets);

    /// Whether each of the generator's threads has a CPU to itself, on which it may poll.
    [[nodiscard]] bool allows_polling() const { return !cpus.overlaps() && load_threads <= cpus.load.size(); }

    /// The CPUs that neither server nor generator has. Without any, the server's: a generator that polls
    /// would keep a dependency waiting.
    [[nodiscard]] std::vector<int> dependency_cpus() const;

    [[nodiscard]] Conditions conditions() const;

    /// The profile's load, with no expectation yet.
    [[nodiscard]] loadgen::Workload workload() const;
};

/// Refuses a profile that cannot be measured here.
void check_profile(const Profile& profile);

/// As far as the profile alone settles them.
Conditions conditions_of(const Profile& profile);

}  // namespace layerbench
