#pragma once

#include <string>
#include <vector>

#include "harness/model/conditions.hpp"

namespace layerbench {

enum class RungRole {
    control,    ///< A bundled server that leaves out part of the ceiling's work.
    ceiling,    ///< The framework used well. The others are compared with it, unless the user names another.
    own,        ///< One of the user's: their framework, or their server up to some layer.
    subject,    ///< The server under test.
    reference,  ///< The framework used as its own examples do.
    floor,      ///< The lowest control without its library, which splits that one's step in two.
};

/// How much of the subject's link a rung has.
enum class RungLink {
    bare,      ///< None: it is sent HTTP/1.1, in clear.
    tls_only,  ///< HTTP/1.1 over the subject's TLS. It is on the ladder only where there is any.
    whole,
};

/// A server on the ladder. Every rung but the user's is `layerbench-server NAME`.
struct Rung {
    std::string name;
    RungRole role = RungRole::control;
    std::vector<ProtocolKind> protocols;  ///< On whose ladders it is. Empty for all.
    RungLink link = RungLink::whole;
    std::string step;   ///< What the CPU time that it adds is called. Empty if it is no step.
    std::string title;  ///< What a sentence calls a ceiling.
    std::string below;  ///< The rung that its step starts from. Empty for the lowest.

    [[nodiscard]] bool is_users() const { return role == RungRole::own || role == RungRole::subject; }
};

/// One ladder, in the order of a result's servers. `own` names the user's rungs, lowest first.
std::vector<Rung> rungs(ProtocolKind protocol, bool tls, const std::vector<std::string>& own = {});

inline std::vector<Rung> rungs(const Conditions& conditions) {
    return rungs(conditions.protocol, conditions.tls, conditions.own_rungs);
}

/// Whether a rung of this name is bundled, and not the subject.
bool is_control(const std::string& name);

/// The bundled names on any ladder, each once. With `role`, only those that have it.
std::vector<std::string> rung_names(std::optional<RungRole> role = std::nullopt);

const Rung& ceiling_of(ProtocolKind protocol);

inline const std::string& ceiling_name(ProtocolKind protocol) {
    return ceiling_of(protocol).name;
}

/// The rung that a ladder's others are compared with.
inline const std::string& chosen_ceiling(const Conditions& conditions) {
    return conditions.ceiling.empty() ? ceiling_name(conditions.protocol) : conditions.ceiling;
}

const std::string& subject_name();

}  // namespace layerbench
