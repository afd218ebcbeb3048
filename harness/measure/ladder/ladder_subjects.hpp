#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/subject/launcher.hpp"

namespace layerbench {

/// The profile's server, examined.
Subject examined_subject(Launcher& launcher, Progress& progress);

/// An earlier version of the profile's server, from its command, as "base"; and that server as "head". Both
/// examined.
std::pair<Subject, Subject> examine_with_base(Launcher& launcher, const std::string& command,
                                              Progress& progress);

/// The profile's server, its own rungs, and bundled ones that replay its reply, all examined.
class LadderSubjects {
public:
    /// `own` is the profile's server, examined. It is among them whether or not it is named.
    LadderSubjects(Launcher& launcher, const Subject& own, const std::set<std::string>& names);

    /// In the ladder's order.
    [[nodiscard]] const std::vector<Subject>& all() const { return subjects_; }
    [[nodiscard]] const Subject& operator[](const std::string& name) const;

private:
    std::optional<Controls> controls_;
    std::vector<Subject> subjects_;
};

}  // namespace layerbench
