#include "harness/measure/ladder/ladder_subjects.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/rotations/parity.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/certificates.hpp"

namespace layerbench {

Subject examined_subject(Launcher& launcher, Progress& progress) {
    progress.stage("checking the servers");
    Subject subject = subject_of(launcher.setup().profile);
    examine(launcher, subject);
    note_failures(subject, launcher.problems());
    return subject;
}

std::pair<Subject, Subject> examine_with_base(Launcher& launcher, const std::string& command,
                                              Progress& progress) {
    const Profile& profile = launcher.setup().profile;
    Subject base{.name = "base", .spec = profile.server.value_or(ServerSpec{})};
    use_command(command, base.spec);
    base.spec.running_at.reset();
    base.label = base.spec.label();
    Subject head = subject_of(profile);
    head.name = "head";
    head.is_head = true;
    if (!head.spec.running_at) head.dependency_owner = DependencyOwner::head;
    progress.stage("checking the servers");
    examine(launcher, base);
    head.events = base.events;
    examine(launcher, head);
    return {base, head};
}

LadderSubjects::LadderSubjects(Launcher& launcher, const Subject& own, const std::set<std::string>& names) {
    if (const auto& tls = own.traits.tls; tls && !is_key_type(lowered(tls->key))) {
        launcher.problems().note(ProblemCode::adjusted, own.name,
                                 "The controls cannot have a key of its type, " + tls->key +
                                     ", so their cost for each connection is that of P-256.");
    }
    controls_.emplace(own, launcher.setup().scenario);
    const Profile& profile = launcher.setup().profile;
    for (const Rung& rung : rungs(own.link->protocol, own.traits.tls.has_value(), profile.rung_names())) {
        if (rung.role == RungRole::subject) {
            subjects_.push_back(own);
        } else if (names.contains(rung.name)) {
            const auto spec = std::ranges::find(profile.rungs, rung.name, &RungSpec::name);
            examine(launcher, subjects_.emplace_back(rung.role == RungRole::own
                                                         ? controls_->for_own_rung(*spec, profile)
                                                         : controls_->for_rung(rung)));
            if (rung.role == RungRole::own) note_failures(subjects_.back(), launcher.problems());
        }
    }
}

const Subject& LadderSubjects::operator[](const std::string& name) const {
    return subjects_.at(std::ranges::find(subjects_, name, &Subject::name) - subjects_.begin());
}

}  // namespace layerbench
