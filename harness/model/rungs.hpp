#pragma once

#include <string>
#include <vector>

#include "harness/model/protocols.hpp"

namespace layerbench {

enum class RungRole {
    control,    ///< A bundled server that leaves out part of the ceiling's work.
    ceiling,    ///< The framework used well. Every other rung is compared with it.
    subject,    ///< The server under test.
    reference,  ///< The framework used as its own examples do.
};

/// How much of the subject's link a rung has.
enum class RungLink {
    bare,      ///< None: it is sent HTTP/1.1, in clear.
    tls_only,  ///< HTTP/1.1 over the subject's TLS. It is on the ladder only where there is any.
    whole,
};

/// A server on the ladder. Every rung but the subject is `layerbench-server NAME`.
struct Rung {
    std::string name;
    RungRole role = RungRole::control;
    std::vector<ProtocolKind> protocols;  ///< On whose ladders it is. Empty for all.
    RungLink link = RungLink::whole;
    std::string step;   ///< What the CPU time that it adds is called. Empty if it is no step.
    std::string title;  ///< What a sentence calls a ceiling.
    std::string below;  ///< The rung that its step starts from. Empty for the lowest.
};

/// One ladder, in the order that its rungs are shown in.
std::vector<Rung> rungs(ProtocolKind protocol, bool tls);

/// The names on any ladder, each once. With `role`, only those that have it.
std::vector<std::string> rung_names(std::optional<RungRole> role = std::nullopt);

const Rung& ceiling_of(ProtocolKind protocol);

inline const std::string& ceiling_name(ProtocolKind protocol) {
    return ceiling_of(protocol).name;
}

const std::string& subject_name();

}  // namespace layerbench
