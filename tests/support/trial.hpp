#pragma once

#include <functional>
#include <optional>

#include "harness/load/load_sources.hpp"
#include "harness/subject/launcher.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {

inline const Metric& allocations = Metric::allocations_per_request;
inline const Metric& syscalls = Metric::syscalls_per_request;

/// The harness's own steps on one real server, for tests that need one turn and not a whole ladder.
class Trial {
public:
    /// `adjust` changes a profile of four connections and turns of a second.
    explicit Trial(const std::string& command, const std::function<void(Profile&)>& adjust = {});

    Trial& examine();

    /// Takes one turn. With no warm-up, faults fall in the turn itself.
    Turn turn(Duration warmup = 0s);

    /// The message of a problem that was noted.
    [[nodiscard]] std::string noted(ProblemCode code) const { return problem(result, code); }

    Result result;
    Secrets secrets;
    Progress progress;
    const Setup setup;
    ProblemLog problems{result.problems, setup.profile, secrets};
    Launcher launcher{setup, problems, progress};
    LoadSources sources;
    Subject subject = subject_of(setup.profile);
    Conditions conditions;
};

/// Why `step` made the run invalid; nothing if it did not.
std::optional<Problem> invalidity_of(const std::function<void()>& step);

/// The message of the UsageError that `step` throws; empty if it throws none.
std::string refusal_of(const std::function<void()>& step);

}  // namespace layerbench::testing
