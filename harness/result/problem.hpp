#pragma once

#include <string>
#include <vector>

#include "harness/result/names.hpp"

namespace layerbench {

// In results, hyphens stand for the underscores. docs/validity.md explains each.
BOOST_DEFINE_ENUM_CLASS(ProblemCode,
                        // The run is invalid.
                        build_failed, server_exited, not_listening, foreign_listener, tls, wrong_status,
                        wrong_body, malformed_reply, surplus_replies, connection_closed, unanswered,
                        replies_differ, generator_failed, not_measured,
                        // A figure is real, but needs a word beside it.
                        client_bound, contaminated, other_harness, closes_connections, nagle_stall,
                        tail_censored, adjusted, imbalance, unoptimized, shared_cpu, oversubscribed,
                        fell_behind, background_work, warm_up, overruled, by_turns, unsteady, mostly_waiting,
                        not_comparable, reply_changed, workers_replaced, expected_failures, hidden_trouble,
                        probe_unreadable)

inline bool invalidates(ProblemCode code) {
    return code <= ProblemCode::not_measured;
}

struct Problem {
    ProblemCode code;
    std::string profile;
    std::string server;  ///< Empty when it concerns the whole run.
    std::string message;
    std::string output;  ///< The last that a failed server or build wrote.
    std::string point;   ///< Of a sweep, when it concerns one point.
};

/// Adds the problem, unless one of its code is already there for that profile, server and point.
inline void add_problem(std::vector<Problem>& problems, Problem problem) {
    for (const Problem& known : problems) {
        if (known.code == problem.code && known.profile == problem.profile &&
            known.server == problem.server && known.point == problem.point &&
            (problem.code != ProblemCode::adjusted || known.message == problem.message)) {
            return;
        }
    }
    problems.push_back(std::move(problem));
}

}  // namespace layerbench
