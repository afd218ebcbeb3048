#include "harness/trial/rungs.hpp"

#include <algorithm>

#include "harness/trial/examine.hpp"
#include "harness/trial/parity.hpp"

namespace layerbench {

Rungs::Rungs(const Bench& bench, const std::vector<std::string>& names) {
    bench.stage("checking the servers");
    Subject app = subject_of(bench.profile);
    examine(bench, app);
    note_trouble(bench, app);
    controls_.emplace(app, bench.request);
    for (const std::string& name : rung_names) {
        if (name == "app") {
            rungs_.push_back(app);
        } else if (std::ranges::count(names, name) != 0) {
            examine(bench, rungs_.emplace_back(controls_->named(name)));
        }
    }
}

const Subject& Rungs::operator[](const std::string& name) const {
    return rungs_.at(std::ranges::find(rungs_, name, &Subject::name) - rungs_.begin());
}

ServerResult describe(const Subject& subject) {
    return {.name = subject.name,
            .command = subject.label,
            .requests_per_connection = subject.traits.requests_per_connection};
}

}  // namespace layerbench
