#include "harness/measure/ladder_subjects.hpp"

#include <algorithm>

#include "harness/measure/examine.hpp"
#include "harness/measure/parity.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {

Subject examined_subject(Launcher& launcher, Progress& progress) {
    progress.stage("checking the servers");
    Subject subject = subject_of(launcher.setup().profile);
    examine(launcher, subject);
    note_failures(subject, launcher.problems());
    return subject;
}

LadderSubjects::LadderSubjects(Launcher& launcher, const std::set<std::string>& rung_names,
                               Progress& progress) {
    const Subject own = examined_subject(launcher, progress);
    controls_.emplace(own, launcher.setup().scenario);
    for (const Rung& rung : rungs()) {
        if (rung.role == RungRole::subject) {
            subjects_.push_back(own);
        } else if (rung_names.contains(rung.name)) {
            examine(launcher, subjects_.emplace_back(controls_->named(rung.name)));
        }
    }
}

const Subject& LadderSubjects::operator[](const std::string& name) const {
    return subjects_.at(std::ranges::find(subjects_, name, &Subject::name) - subjects_.begin());
}

}  // namespace layerbench
