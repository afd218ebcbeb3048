#include "harness/trial/parity.hpp"

#include <fmt/format.h>

#include "harness/analysis/replies.hpp"
#include "harness/render/format.hpp"
#include "harness/trial/examine.hpp"

namespace layerbench {
namespace {

void require_same_reply(const Bench& bench, Subject& base, Subject& head, bool allowed_to_differ) {
    const auto difference = [&] {
        return reply_difference(base.traits.replies, head.traits.replies,
                                [&](std::string_view text) { return bench.job.secrets.redact(text); });
    };
    if (!difference()) return;
    // A port, a process id or the time of day only shows itself to vary in a second process.
    record_replies(bench, base);
    record_replies(bench, head);
    const auto found = difference();
    if (!found) return;
    const std::string message = "head's reply differs from base's: " + *found + ".";
    if (allowed_to_differ) return bench.note(ProblemCode::reply_changed, "head", message);
    bench.fail(ProblemCode::replies_differ, "head",
               message + " Doing less is no speed-up; if the change is meant, add --allow-different-reply.");
}

/// Failing is often cheaper than working, and a fallback looks like a success from outside.
void require_same_service(const Bench& bench, const Trouble& was, const Trouble& is, bool allowed_to_differ) {
    if (was.troubled == 0 && is.troubled == 0) return;
    const std::string message =
        fmt::format("Under load, {} of base's requests failed or fell back, and {} of head's.",
                    format_share(was.share()), format_share(is.share()));
    if (allowed_to_differ || !is_more_troubled(was, is))
        return bench.note(ProblemCode::hidden_trouble, {}, message);
    bench.fail(ProblemCode::replies_differ, "head",
               message + " Doing less is no speed-up; if the change is meant, add --allow-different-reply.");
}

}  // namespace

void require_same_work(const Bench& bench, Subject& base, Subject& head, bool allowed_to_differ) {
    require_same_reply(bench, base, head, allowed_to_differ);
    require_same_service(bench, base.traits.trouble, head.traits.trouble, allowed_to_differ);
}

void require_same_failures(const Bench& bench, const Comparison& comparison, bool allowed_to_differ) {
    // Apart, since only the long pairs see a process that starts to fail as it ages.
    for (const auto* pairs : {&comparison.long_pairs, &comparison.pairs}) {
        std::map<Side, Trouble> sums;
        for (const Pair& pair : *pairs) {
            for (const auto* slices : {&pair.slices, &pair.long_slices}) {
                for (const Slice& slice : *slices) {
                    Trouble& sum = sums[slice.side];
                    sum = {sum.requests + slice.requests, sum.troubled + slice.failures.value_or(0)};
                }
            }
        }
        require_same_service(bench, sums[Side::base], sums[Side::head], allowed_to_differ);
    }
}

void note_trouble(const Bench& bench, const Subject& subject) {
    if (subject.traits.trouble.troubled == 0) return;
    bench.note(ProblemCode::hidden_trouble, subject.name,
               fmt::format("Under load, {} of its requests failed or fell back, so these figures are not "
                           "those of normal service.",
                           format_share(subject.traits.trouble.share())));
}

}  // namespace layerbench
