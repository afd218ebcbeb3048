#pragma once

#include <algorithm>
#include <array>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/model/names.hpp"

namespace layerbench {

// In results, hyphens stand for the underscores. docs/validity.md explains each.
// They are more than Boost.Describe can take.
// clang-format off
#define LAYERBENCH_PROBLEM_CODES \
    (build_failed) (server_exited) (not_listening) (foreign_listener) (tls) (wrong_status) (wrong_body) \
    (malformed_reply) (surplus_replies) (connection_closed) (unanswered) (replies_differ) \
    (generator_failed) (not_measured) (client_bound) (contaminated) (other_harness) (closes_connections) \
    (nagle_stall) (tail_censored) (adjusted) (imbalance) (unoptimized) (shared_cpu) (oversubscribed) \
    (fell_behind) (background_work) (warm_up) (overruled) (by_turns) (unsteady) (mostly_waiting) \
    (not_comparable) (reply_changed) (workers_replaced) (expected_failures) (hidden_trouble) \
    (probe_unreadable) (resent) (out_of_time) (readings_differ) (endless_stream) (growth) (unattributed) \
    (load_differs) (partly_counted) (wide_tolerance) (no_budget) (stale_binary) (needs_keep_alive) \
    (unknown_name) (wrong_protocol) (reset) (speaks_tls) (generator_late) (rare_miss) (at_least) \
    (tail_differs) (ceiling_beaten) (fewer_connections) (shared_state) (client_trouble) \
    (reply_size) (relink)
// clang-format on

enum class ProblemCode { BOOST_PP_SEQ_ENUM(LAYERBENCH_PROBLEM_CODES) };

#define LAYERBENCH_SPELT(step, unused, code) BOOST_PP_STRINGIZE(code),
inline constexpr std::array problem_names{
    BOOST_PP_SEQ_FOR_EACH(LAYERBENCH_SPELT, , LAYERBENCH_PROBLEM_CODES)};
#undef LAYERBENCH_SPELT

inline std::string_view name_of(ProblemCode code) {
    return problem_names.at(static_cast<std::size_t>(code));
}

template <>
inline std::optional<ProblemCode> from_name(const std::string& name) {
    const auto* found = std::ranges::find(problem_names, name);
    if (found == problem_names.end()) return std::nullopt;
    return static_cast<ProblemCode>(found - problem_names.begin());
}

/// Whether it makes the run invalid. Any other problem stands beside a figure that is real.
inline bool invalidates(ProblemCode code) {
    using enum ProblemCode;
    constexpr std::array invalidating{
        build_failed, server_exited,  not_listening,    foreign_listener, tls,
        wrong_status, wrong_body,     malformed_reply,  surplus_replies,  connection_closed,
        unanswered,   replies_differ, generator_failed, not_measured,     wrong_protocol,
        reset};
    return std::ranges::count(invalidating, code) != 0;
}

struct Problem {
    ProblemCode code;
    std::string profile;
    std::string server;  ///< Empty when it concerns the whole run.
    std::string message;
    std::string output;  ///< The last that a failed server or build wrote.
    std::string point;   ///< Of a sweep, when it concerns one point.
};

/// The problem as it may be published or committed. A server's own words could hold a secret in a form that
/// redaction does not know.
Problem without_servers_words(Problem problem);

/// A build or a server failed, or did not do the work.
class InvalidRun : public std::runtime_error {
public:
    explicit InvalidRun(Problem cause) : std::runtime_error{cause.message}, problem{std::move(cause)} {}

    Problem problem;
};

/// Adds the problem, unless one of its code is already there for that profile, server and point. A code
/// with many causes must have the same message too.
inline void add_problem(std::vector<Problem>& problems, Problem problem) {
    const bool has_many_causes =
        problem.code == ProblemCode::adjusted || problem.code == ProblemCode::background_work ||
        problem.code == ProblemCode::unattributed || problem.code == ProblemCode::unsteady ||
        problem.code == ProblemCode::wide_tolerance || problem.code == ProblemCode::not_comparable ||
        problem.code == ProblemCode::readings_differ || problem.code == ProblemCode::unknown_name ||
        problem.code == ProblemCode::client_trouble;
    for (const Problem& known : problems) {
        if (known.code == problem.code && known.profile == problem.profile &&
            known.server == problem.server && known.point == problem.point &&
            (!has_many_causes || known.message == problem.message)) {
            return;
        }
    }
    problems.push_back(std::move(problem));
}

}  // namespace layerbench
