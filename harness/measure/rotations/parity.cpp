#include "harness/measure/rotations/parity.hpp"

#include <fmt/format.h>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/replies/replies.hpp"
#include "harness/measure/recording.hpp"
#include "harness/measure/rotations/refusals.hpp"
#include "harness/measure/rotations/witnesses.hpp"
#include "harness/output/format.hpp"

namespace layerbench {
namespace {

/// That makes 15 replies from each side, in which a tossed coin seems to differ once in 500 million times.
constexpr int most_further_recordings = 4;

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
        fmt::format("head read {} of its requests and closed the connection or the stream without a reply, "
                    "and base {}.",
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

using Excuses = std::function<std::set<std::string>(const RouteReplies& base, const RouteReplies& head)>;

/// Says how the second's first reply that differs does, and to what. `excuses` names the parts that may.
std::optional<std::string> first_unlike_reply(const Traffic& traffic, Subject& first, Subject& second,
                                              Secrets secrets, const Excuses& excuses) {
    Traits& base = first.traits;
    Traits& head = second.traits;
    secrets.add_captured(base.captured);
    secrets.add_captured(head.captured);
    const Redact redact = [&](std::string_view text) { return secrets.redact(text); };
    for (std::size_t route = 0; route < traffic.routes.size(); ++route) {
        keep_shared_inputs(base.replies[route], head.replies[route]);
        // A login is not measured, and its one reply cannot show what varies.
        if (route >= traffic.outline().mix_size()) continue;
        const std::set<std::string> excused = excuses(base.replies[route], head.replies[route]);
        for (const auto& [input, replies] : base.replies[route].by_input) {
            const auto others = head.replies[route].by_input.find(input);
            if (others == head.replies[route].by_input.end()) continue;
            if (reply_difference(replies, others->second, redact, excused)) {
                const auto found = reply_difference(
                    replies, others->second, [&](std::string_view text) { return secrets.quote(text); },
                    excused);
                const std::string request =
                    traffic.is_plain() ? "" : " to " + redact(replies.back().request).substr(0, 200);
                return fmt::format("{}'s reply{} differs from {}'s: {}.", second.name, request, first.name,
                                   found.value_or("it has another value from a variable's file"));
            }
        }
    }
    return std::nullopt;
}

/// A port, a process id or the time of day only shows itself to vary in a second process. And a value that is
/// picked at random among a few can hold still on each side for several replies, if there are many inputs.
std::optional<std::string> lasting_difference(Launcher& launcher, Subject& base, Subject& head,
                                              const Excuses& excuses) {
    const auto difference = [&] {
        return first_unlike_reply(launcher.setup().traffic, base, head, launcher.problems().secrets(),
                                  excuses);
    };
    for (int again = 0; again < most_further_recordings; ++again) {
        if (!difference()) return std::nullopt;
        record_routes(*launcher.start(head.is_head ? witness_for(base) : base), base.traits);
        record_routes(*launcher.start(head), head.traits);
    }
    return difference();
}

std::set<std::string> headers_in(const RouteReplies& one, const RouteReplies& other) {
    std::set<std::string> headers;
    for (const RouteReplies* replies : {&one, &other}) {
        for (const loadgen::Fetched& fetched : replies->all()) {
            for (const auto& [name, text] : parts_of(fetched.reply)) {
                if (is_header_part(name)) headers.insert(without_indices(name));
            }
        }
    }
    return headers;
}

void require_same_reply(Launcher& launcher, Subject& base, Subject& head, bool allowed_to_differ) {
    ProblemLog& problems = launcher.problems();
    const bool have_own_data =
        std::ranges::any_of(launcher.setup().profile.dependencies,
                            [](const auto& named) { return named.second.is_for_one_side(); });
    // Where each side has a database of its own, a value that is seeded at random may agree in two of them by
    // chance, so it is judged with all its like.
    auto found = lasting_difference(launcher, base, head, [&](const RouteReplies& was, const RouteReplies&) {
        return have_own_data ? varying_places(was) : std::set<std::string>{};
    });
    if (!found) {
        if (const auto later = difference_in_rehearsal(launcher, base, head))
            found = fmt::format("head gives other replies than base once it has served a few: {}.", *later);
    }
    if (found) {
        const char* hint =
            " Each side has its own dependencies: if their data differ by chance, set shared = true for "
            "them.";
        refuse_or_note(*found + (have_own_data ? hint : ""), allowed_to_differ, problems);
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

double flushes_per_request(const ServerResult& server) {
    double sum = 0;
    for (const char* name : {"fsync", "fdatasync", "msync", "syncfs"})
        sum += server.syscalls.contains(name) ? server.syscalls.at(name) : 0;
    return sum;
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

void require_same_samples(Launcher& launcher, const Subject& base, ReplyEvidence& evidence,
                          bool allowed_to_differ) {
    if (const auto found = witnessed_difference(launcher, base, evidence))
        refuse_or_note(fmt::format("Under load, head gave other replies than base: {}.", *found),
                       allowed_to_differ, launcher.problems());
}

void require_same_refusals(Launcher& launcher, const Subject& base, const Subject& head) {
    if (const auto found = stranger_whom_head_serves(launcher, base, head))
        refuse_lesser_work(fmt::format("head no longer refuses {}.", *found), launcher.problems());
}

void require_same_durability(const ServerResult& base, const ServerResult& head, bool allowed_to_differ,
                             ProblemLog& problems) {
    // A ring's operations are not counted by name, and may be flushes.
    const bool is_counted = !head.syscalls.empty() && !head.syscalls.contains("io_uring_enter");
    if (!is_counted || flushes_per_request(head) > 0 ||
        flushes_per_request(base) < Metric::syscalls_per_request->margin)
        return;
    refuse_or_note(
        fmt::format("base flushes to disk ({:.2g} calls such as fsync a request), and head makes no "
                    "such call. Unless head keeps its data safe in another way, such as O_DSYNC or a "
                    "database, a crash may lose what it has confirmed.",
                    flushes_per_request(base)),
        allowed_to_differ, problems);
}

void require_same_content(Launcher& launcher, Subject& first, Subject& other) {
    if (const auto found = lasting_difference(launcher, first, other, headers_in))
        launcher.problems().fail(ProblemCode::replies_differ, other.name,
                                 *found + " Candidates must give the same status and body to be ranked.");
}

void require_same_service_of_all(const std::vector<ServerSamples>& candidates, ProblemLog& problems) {
    const auto lapses_of = [](const ServerSamples& candidate) {
        const Shortfalls lived = shortfalls_in(candidate, true);
        const Shortfalls young = shortfalls_in(candidate, false);
        std::array lapses{lived.failed, lived.dropped, lived.changed};
        lapses[0] += young.failed;
        lapses[1] += young.dropped;
        return lapses;
    };
    constexpr std::array what{"failed or fell back", "were closed on without a reply",
                              "got less than its first replies held"};
    for (const ServerSamples& own : candidates) {
        for (const ServerSamples& other : candidates) {
            for (std::size_t kind = 0; kind < what.size(); ++kind) {
                const FailureCount was = lapses_of(other)[kind];
                const FailureCount is = lapses_of(own)[kind];
                if (!(kind == 0 ? fails_more_often(was, is) : is_far_more(was, is))) continue;
                problems.fail(ProblemCode::replies_differ, own.name,
                              fmt::format("Under load, {} of {}'s requests {}, and {} of {}'s. Candidates "
                                          "must do the same work to be ranked.",
                                          format_share(is.share()), own.name, what[kind],
                                          format_share(was.share()), other.name));
            }
        }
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
