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

    [[nodiscard]] Conditions conditions() const;

    /// The profile's load, with no expectation yet.
    [[nodiscard]] loadgen::Workload workload() const;
};

/// Refuses a profile that cannot be measured here.
void check_profile(const Profile& profile);

/// As far as the profile alone settles them.
Conditions conditions_of(const Profile& profile);

}  // namespace layerbench
