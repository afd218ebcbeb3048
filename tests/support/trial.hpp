#pragma once

#include <functional>
#include <optional>

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {

inline constexpr Metric allocations = Metric::allocations_per_request;
inline constexpr Metric syscalls = Metric::syscalls_per_request;

/// The harness's own steps on one real server, for tests that need one turn and not a whole ladder.
class Trial {
public:
    /// `adjust` changes a profile of four connections and turns of a second.
    explicit Trial(const std::string& command, const std::function<void(Profile&)>& adjust = {});

    Trial& examine();

    /// Takes one turn with no warm-up, so that faults fall in the turn itself.
    Turn turn();

    /// The message of a problem that was noted.
    [[nodiscard]] std::string noted(ProblemCode code) const { return problem(job.result, code); }

    Job job;
    Bench bench;
    Subject subject;
    Conditions conditions;
};

/// Why `step` made the run invalid; nothing if it did not.
std::optional<Problem> invalidity_of(const std::function<void()>& step);

/// The message of the UsageError that `step` throws; empty if it throws none.
std::string refusal_of(const std::function<void()>& step);

}  // namespace layerbench::testing
