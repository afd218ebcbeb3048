#pragma once

#include <string>
#include <vector>

namespace layerbench {

enum class RungRole {
    control,    ///< A bundled server that leaves out part of the ceiling's work.
    ceiling,    ///< The framework used well. Every other rung is compared with it.
    subject,    ///< The server under test.
    reference,  ///< The framework used as its own examples do.
};

/// A server on the ladder. Every rung but the subject is `layerbench-server NAME`.
struct Rung {
    std::string name;
    RungRole role = RungRole::control;
    std::string below;  ///< The rung that its step starts from. Empty for the lowest.
    std::string step;   ///< What the CPU time that it adds is called. Empty if it is no step.
};

/// In the order that they are shown in.
const std::vector<Rung>& rungs();

/// The name of the first rung in this role.
const std::string& rung_name(RungRole role);

inline const std::string& ceiling_name() {
    return rung_name(RungRole::ceiling);
}

inline const std::string& subject_name() {
    return rung_name(RungRole::subject);
}

}  // namespace layerbench
