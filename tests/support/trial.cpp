#include "tests/support/trial.hpp"

#include "harness/errors.hpp"
#include "harness/trial/examine.hpp"
#include "harness/trial/turn.hpp"

namespace layerbench::testing {
namespace {

Profile profile_for(const std::string& command, const std::function<void(Profile&)>& adjust) {
    Profile profile{.server = ServerSpec{.command = command},
                    .load = {.connections = 4, .duration = 1s, .repeats = 1}};
    if (adjust) adjust(profile);
    return profile;
}

}  // namespace

Trial::Trial(const std::string& command, const std::function<void(Profile&)>& adjust)
    : bench{profile_for(command, adjust), job}, subject{subject_of(bench.profile)} {}

Trial& Trial::examine() {
    layerbench::examine(bench, subject);
    conditions = plan_turns(bench, subject);
    return *this;
}

Turn Trial::turn() {
    return take_turn(bench, subject, conditions, 0s);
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
