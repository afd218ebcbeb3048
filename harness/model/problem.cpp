#include "harness/model/problem.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace layerbench {
namespace {

/// What a server did, for the problems whose own message may quote it. Empty for any other.
std::string_view gist_of(ProblemCode code) {
    using enum ProblemCode;
    switch (code) {
        case wrong_status: return "replied with the wrong status";
        case wrong_body: return "replied with the wrong body";
        case malformed_reply: return "sent a malformed reply";
        case surplus_replies: return "sent more replies than it got requests";
        case replies_differ: return "did not do the same work as base";
        case reply_changed: return "gave another reply than base, which was allowed";
        case not_listening: return "was not listening where it should";
        case unanswered: return "left a request unanswered";
        case reset: return "reset a stream or a connection";
        default: return {};
    }
}

}  // namespace

Problem without_servers_words(Problem problem) {
    if (problem.code != ProblemCode::build_failed) problem.output.clear();
    if (const std::string_view gist = gist_of(problem.code); !gist.empty())
        problem.message =
            fmt::format("{} {} ({}). The details may quote it, so only the terminal and --json have them.",
                        problem.server, gist, replace_all(name_of(problem.code), "_", "-"));
    return problem;
}

}  // namespace layerbench
