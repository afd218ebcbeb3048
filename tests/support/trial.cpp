#include "tests/support/trial.hpp"

#include "base/errors.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/ladder/turn.hpp"

namespace layerbench::testing {
namespace {

Profile profile_for(const std::string& command, const std::function<void(Profile&)>& adjust) {
    Profile profile{.server = ServerSpec{.command = command},
                    .load = {.connections = 4, .connections_given = true, .duration = 1s, .repeats = 1}};
    if (adjust) adjust(profile);
    return profile;
}

}  // namespace

Trial::Trial(const std::string& command, const std::function<void(Profile&)>& adjust)
    : setup{Setup::of(profile_for(command, adjust), secrets)} {
    pin_harness(setup.cpus.load);
}

Trial& Trial::examine() {
    layerbench::examine(launcher, subject);
    conditions = sources.plan(setup, subject, problems, progress);
    return *this;
}

Turn Trial::turn(Duration warmup) {
    return take_fresh_turn(launcher, sources, subject, conditions, warmup);
}

std::optional<Problem> invalidity_of(const std::function<void()>& step) {
    try {
        step();
    } catch (const InvalidRun& invalid) {
        return invalid.problem;
    }
    return std::nullopt;
}

std::string refusal_of(const std::function<void()>& step) {
    try {
        step();
    } catch (const UsageError& error) {
        return error.what();
    }
    return {};
}

}  // namespace layerbench::testing
