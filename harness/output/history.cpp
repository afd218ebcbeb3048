#include "harness/output/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/output/charts.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/own_costs.hpp"
#include "harness/output/text.hpp"
#include "harness/output/why.hpp"

namespace layerbench {
namespace {

bool is_finished(const Result& result) {
    return result.history && result.changes && !result.runs.empty() &&
           result.runs.front().servers.size() == 2 && !result.runs.front().comparisons.empty();
}

std::string short_id(const std::string& commit) {
    return commit.substr(0, 7);
}

/// The rows that moved, and CPU wherever it was measured.
std::vector<std::string> moved_rows(const Comparison& comparison) {
    std::vector<std::string> texts;
    const auto add = [&](const Contrasts& rows, const std::string& route) {
        for (const auto& [metric, row] : rows) {
            const bool is_shown = route.empty() && metric == Metric::cpu_ns_per_request && row.paired;
            if (is_shown || row.verdict == Verdict::worse || row.verdict == Verdict::better)
                texts.push_back(describe_contrast(metric, row) +
                                (route.empty() ? "" : " in \"" + route + "\""));
        }
    };
    add(comparison.metrics, {});
    for (const RouteComparison& route : comparison.requests) add(route.metrics, route.name);
    return texts;
}

std::string heading_of_change(const Change& change) {
    const std::string verdict{name_of(change.verdict.value_or(Verdict::inconclusive))};
    const std::string merge = change.merge.empty() ? "" : ", merged by " + short_id(change.merge);
    if (change.suspects.empty())
        return fmt::format("{}: {} {}{}", verdict, short_id(change.commit), change.subject, merge);
    return fmt::format("{}: one of the {} commits in {}..{}{}. Only the last could be measured: {}", verdict,
                       change.suspects.size(), short_id(change.base), short_id(change.commit), merge,
                       change.subject);
}

/// Its size, and then where it lies in the code.
std::vector<std::string> lines_of(const Change& change) {
    std::vector<std::string> lines = moved_rows(change);
    if (change.why) lines.push_back("Why: " + describe_why(*change.why));
    std::vector<std::string> calls;
    for (const auto& [name, more] : change.syscalls) calls.push_back(name + " " + format_difference(more));
    if (!calls.empty()) lines.push_back("Syscalls: " + in_a_row(calls));
    if (!change.leak_sites.empty()) {
        lines.push_back("Leaked at " + describe_site(change.leak_sites.front()));
    } else if (!change.changed_sites.empty()) {
        lines.push_back("Allocations changed most at " + describe_site(change.changed_sites.front()));
    }
    return lines;
}

std::string describe_drift(const History& history) {
    std::vector<std::string> rows;
    for (const auto& [metric, row] : history.drift) rows.push_back(describe_contrast(metric, row));
    if (rows.empty()) return {};
    const bool is_none = std::ranges::all_of(history.drift, [](const auto& row) {
        const auto interval = row.second.interval();
        return interval && interval->low <= 1 && interval->high >= 1;
    });
    std::string text =
        fmt::format("{}: {}.\n", is_none ? "No drift is left over" : "Drift, which no single commit explains",
                    fmt::join(rows, ", "));
    for (const CommitRange& stretch : history.drift_stretches) {
        for (const auto& [metric, row] : stretch.metrics)
            text +=
                fmt::format("  about {} built up in {}..{}, {}\n", format_change(row.ratio().value_or(1)),
                            short_id(stretch.from), short_id(stretch.to), counted(stretch.commits, "commit"));
    }
    return text;
}

std::string describe_limits(const History& history) {
    std::string text;
    for (const SkippedCommit& each : history.skipped)
        text += fmt::format("Passed over {} {}: {}.\n", short_id(each.commit), each.subject, each.reason);
    for (const SkippedCommit& each : history.unconfirmed)
        text += fmt::format("Suspected, and neither confirmed nor acquitted: {} {}. To settle that, {}.\n",
                            short_id(each.commit), each.subject, each.reason);
    if (history.longest_unsplit > 1)
        text += fmt::format(
            "Steps that cancel within a stretch that was never split stay unseen. The longest has {} "
            "commits.\n",
            history.longest_unsplit);
    return text;
}

std::string headline_of(const Result& result) {
    const std::vector<Change>& changes = *result.changes;
    const auto losses = static_cast<std::size_t>(std::ranges::count_if(changes, is_loss, &Change::verdict));
    const auto ends = result.runs.front().comparisons.front().verdict;
    if (changes.empty()) {
        return ends == Verdict::same ? "No commit is blamed: the ends are the same."
               : ends == Verdict::inconclusive
                   ? "No commit is blamed, and the ends could not be told apart: raise --max-time."
                   : fmt::format("No single commit is to blame, but the new end is {}.",
                                 ends == Verdict::mixed ? "worse in part"
                                                        : name_of(ends.value_or(Verdict::inconclusive)));
    }
    if (losses == 0 || losses == changes.size())
        return fmt::format("{} made it {}.", counted(changes.size(), "commit"),
                           losses == 0 ? "better" : "worse");
    return fmt::format("{} made it worse, and {} better.", counted(losses, "commit"),
                       changes.size() - losses);
}

}  // namespace

std::string render_history(const Result& result) {
    if (!is_finished(result)) return {};
    const History& history = *result.history;
    const Run& ends = result.runs.front();
    std::string text =
        fmt::format("{}\nold: {}\nnew: {}\n{}; {}, in {:.0f} s\n\nFrom old to new: {}.\n\n",
                    describe_load(ends.conditions), ends.servers[0].revision, ends.servers[1].revision,
                    counted(history.commits, "commit"), counted(history.builds, "build"), history.building_s,
                    fmt::join(moved_rows(ends.comparisons.front()), ", "));
    for (const Change& change : *result.changes)
        text += fmt::format("{}\n  {}\n\n", heading_of_change(change), fmt::join(lines_of(change), "\n  "));
    return text + describe_drift(history) + describe_limits(history) + Footnotes{result, ends}.text() + "\n" +
           headline_of(result) + "\n";
}

std::string history_conclusion(const Result& result) {
    if (!is_finished(result)) return {};
    std::string text = headline_of(result) + "\n";
    for (const Change& change : *result.changes) text += heading_of_change(change) + "\n";
    return text;
}

Html history_sections(const Result& result) {
    if (!is_finished(result)) return {};
    const History& history = *result.history;
    const Run& ends = result.runs.front();
    std::vector<StepMark> marks;
    Html changes;
    for (const Change& change : *result.changes) {
        marks.push_back({change.place, short_id(change.commit), is_loss(change.verdict)});
        Html details = paragraphs(fmt::to_string(fmt::join(lines_of(change), "\n")));
        if (change.why && change.why->basis && !change.why->changes.empty())
            details += html_table(cost_change_rows(change.why->changes, *change.why->basis), "lrrrl");
        changes += section(heading_of_change(change), details);
    }
    return paragraphs(fmt::format("{} · {}..{}", describe_load(ends.conditions), short_id(history.old_commit),
                                  short_id(history.new_commit)),
                      "load") +
           section("CPU per request over the commits",
                   step_chart(history.levels, marks) + paragraphs(describe_drift(history)) +
                       paragraphs("Each dot is a commit that was measured.\n" + describe_limits(history),
                                  "aside")) +
           changes + section("From old to new", Html::element("pre", render_comparison({}, ends)));
}

}  // namespace layerbench
