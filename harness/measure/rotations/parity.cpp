#include "harness/measure/rotations/parity.hpp"

#include <fmt/format.h>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/replies.hpp"
#include "harness/measure/examine.hpp"
#include "harness/output/format.hpp"

namespace layerbench {
namespace {

[[noreturn]] void refuse_lesser_work(const std::string& message, const ProblemLog& problems) {
    problems.fail(ProblemCode::replies_differ, "head",
                  message +
                      " The sides must do the same work to be compared. If the change is meant, add "
                      "--allow-different-reply.");
}

void refuse_or_note(const std::string& message, bool allowed_to_differ, ProblemLog& problems) {
    if (!allowed_to_differ) refuse_lesser_work(message, problems);
    problems.note(ProblemCode::reply_changed, "head", message);
}

Shortfalls shortfalls_in(const ServerSamples& server, bool lived) {
    Shortfalls sum;
    for (const RotationSamples& rotation : server.rotations) {
        if ((rotation.slices > 0) != lived) continue;
        sum.failed += rotation.shortfalls.failed;
        sum.dropped += rotation.shortfalls.dropped;
        sum.changed += rotation.shortfalls.changed;
        if (sum.change.empty()) sum.change = rotation.shortfalls.change;
    }
    return sum;
}

/// For what a healthy server may do too, such as to answer from a cache at times. Its share then follows the
/// server's speed, so head's must be twice base's.
bool is_far_more(const FailureCount& was, const FailureCount& is) {
    return fails_more_often(was, is) && is.share() > 2 * was.share();
}

void require_same_answering(const FailureCount& was, const FailureCount& is, bool allowed_to_differ,
                            ProblemLog& problems) {
    if (!is_far_more(was, is)) return;
    refuse_or_note(
        fmt::format("head read {} of its requests and closed the connection without a reply, and base {}.",
                    format_share(is.share()), format_share(was.share())),
        allowed_to_differ, problems);
}

/// The slower side may have been given fewer inputs. Both must be held to the same ones.
void keep_shared_inputs(RouteReplies& base, RouteReplies& head) {
    const auto is_in = [](const RouteReplies& other) {
        return [&other](const auto& input) { return other.by_input.contains(input.first); };
    };
    if (std::ranges::none_of(base.by_input, is_in(head))) return;
    std::erase_if(base.by_input, std::not_fn(is_in(head)));
    std::erase_if(head.by_input, std::not_fn(is_in(base)));
}

/// Says how head's first reply that differs does, and to what.
std::optional<std::string> first_unlike_reply(const Traffic& traffic, Traits& base, Traits& head,
                                              Secrets secrets) {
    secrets.add_captured(base.captured);
    secrets.add_captured(head.captured);
    const Redact redact = [&](std::string_view text) { return secrets.redact(text); };
    for (std::size_t route = 0; route < traffic.routes.size(); ++route) {
        keep_shared_inputs(base.replies[route], head.replies[route]);
        // A login is not measured, and its one reply cannot show what varies.
        if (route >= traffic.outline().mix_size()) continue;
        for (const auto& [input, replies] : base.replies[route].by_input) {
            const auto others = head.replies[route].by_input.find(input);
            if (others == head.replies[route].by_input.end()) continue;
            if (const auto found = reply_difference(replies, others->second, redact)) {
                const std::string request =
                    traffic.is_plain() ? "" : " to " + redact(replies.back().request).substr(0, 200);
                return fmt::format("head's reply{} differs from base's: {}.", request, *found);
            }
        }
    }
    return std::nullopt;
}

void require_same_reply(Launcher& launcher, Subject& base, Subject& head, bool allowed_to_differ) {
    ProblemLog& problems = launcher.problems();
    const auto difference = [&] {
        return first_unlike_reply(launcher.setup().traffic, base.traits, head.traits, problems.secrets());
    };
    auto found = difference();
    if (found) {
        // A port, a process id or the time of day only shows itself to vary in a second process.
        record_replies(launcher, base);
        record_replies(launcher, head);
        found = difference();
    }
    if (found) {
        refuse_or_note(*found, allowed_to_differ, problems);
    } else {
        // A part that head gave only now and then may be optional in both. The load will tell.
        head.replies_of_base = base.traits.replies;
    }
}

/// Failing is often cheaper than working, and a fallback looks like a success from outside.
void require_same_service(const FailureCount& was, const FailureCount& is, bool allowed_to_differ,
                          ProblemLog& problems) {
    if (was.failed == 0 && is.failed == 0) return;
    const std::string message =
        fmt::format("Under load, {} of base's requests failed or fell back, and {} of head's.",
                    format_share(was.share()), format_share(is.share()));
    if (!allowed_to_differ && fails_more_often(was, is)) refuse_lesser_work(message, problems);
    problems.note(ProblemCode::hidden_trouble, {}, message);
}

}  // namespace

void require_same_work(Launcher& launcher, Subject& base, Subject& head, bool allowed_to_differ) {
    require_same_reply(launcher, base, head, allowed_to_differ);
    require_same_service(base.traits.failures, head.traits.failures, allowed_to_differ, launcher.problems());
    require_same_answering(base.traits.dropped, head.traits.dropped, allowed_to_differ, launcher.problems());
}

void require_same_work_in_rotations(const ServerSamples& base, const ServerSamples& head,
                                    bool allowed_to_differ, ProblemLog& problems) {
    // Apart, since only a life sees a process that starts to fail as it ages.
    for (const bool lived : {true, false}) {
        const Shortfalls was = shortfalls_in(base, lived);
        const Shortfalls is = shortfalls_in(head, lived);
        require_same_service(was.failed, is.failed, allowed_to_differ, problems);
        if (is_far_more(was.changed, is.changed)) {
            refuse_or_note(
                fmt::format("Under load, {} of head's sampled replies lacked something that the first "
                            "ones had, such as {}. Of base's, {} did.",
                            format_share(is.changed.share()), is.change, format_share(was.changed.share())),
                allowed_to_differ, problems);
        }
        require_same_answering(was.dropped, is.dropped, allowed_to_differ, problems);
    }
}

void note_failures(const Subject& subject, ProblemLog& problems) {
    if (subject.traits.failures.failed == 0) return;
    problems.note(ProblemCode::hidden_trouble, subject.name,
                  fmt::format("Under load, {} of its requests failed or fell back, so these figures are not "
                              "those of normal service.",
                              format_share(subject.traits.failures.share())));
}

}  // namespace layerbench
