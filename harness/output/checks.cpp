#include "harness/output/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/analysis/verdict/votes.hpp"
#include "harness/output/format.hpp"

namespace layerbench {
namespace {

/// "a, b and c"
std::string listed(std::vector<std::string> items, std::string_view conjunction) {
    if (items.size() < 2) return items.empty() ? "" : items.front();
    const std::string last = items.back();
    items.pop_back();
    return fmt::format("{} {} {}", fmt::join(items, ", "), conjunction, last);
}

/// How one check went.
struct Coverage {
    bool measured = false;
    bool voted = false;  ///< Some of what it measured had a vote.
    bool found = false;
    bool has_blind_spot = false;  ///< Both sides have only a lower bound in some row.
    std::vector<std::string> could_have_seen;
    std::map<std::string, std::vector<std::string>> missing;  ///< Labels, by reason.

    [[nodiscard]] const char* extent() const {
        return missing.empty() && !has_blind_spot ? "" : " (in part)";
    }
};

Coverage coverage_of(const Run& run, CheckName check) {
    Coverage coverage;
    for (const auto& [metric, contrast] : run.comparisons.front().metrics) {
        if (metric.check() != check || (metric->votes == Votes::when_chosen && !contrast.verdict)) continue;
        if (!contrast.difference && !contrast.paired) {
            if (metric->percentile > 0.5) continue;  // A slow server has no tail to speak of.
            coverage.missing[contrast.unavailable].push_back(label_of(metric));
            continue;
        }
        coverage.measured = true;
        const auto is_bound = [key = metric](const ServerResult& side) {
            return key.is_check() && side.metrics.contains(key) && side.metrics.at(key).at_least;
        };
        coverage.has_blind_spot = coverage.has_blind_spot || std::ranges::all_of(run.servers, is_bound);
        coverage.voted = coverage.voted || (metric->votes != Votes::never &&
                                            std::ranges::count(run.rule->ignored, metric) == 0);
        coverage.found = coverage.found || contrast.verdict || contrast.ignored_verdict;
        if (contrast.least_seen && !metric->checking.example.empty())
            coverage.could_have_seen.push_back(fmt::format(fmt::runtime(metric->checking.example),
                                                           format_value(metric, *contrast.least_seen)));
    }
    return coverage;
}

bool has_record_of_checks(const Run& run) {
    return run.rule && !run.rule->checks.empty() && !run.comparisons.empty();
}

/// To two digits, and never more than it was.
std::string format_age(std::uint64_t requests) {
    std::uint64_t unit = 1;
    while (requests / unit >= 100) unit *= 10;
    const std::uint64_t rounded = requests / unit * unit;
    return format_count(static_cast<double>(rounded));
}

/// Said where the life was made long, to show work that is put off.
std::string seconds_lived(const Run& run, const Age& age) {
    return run.comparisons.front().metrics.contains(Metric::lifetime_cpu_ns_per_request)
               ? fmt::format(" and {:.0f} s, and its shutdown", age.seconds)
               : "";
}

std::string least_of(Metric metric) {
    return metric->unit == Unit::bytes ? fmt::format("{:g} bytes", metric->least)
                                       : fmt::format("{:g} ms", metric->least / 1e3);
}

std::string margin_of(Metric metric, const Contrast& contrast) {
    if (!contrast.margin)
        return contrast.least_seen ? " (margin " + format_value(metric, *contrast.least_seen) + ")" : "";
    const bool is_widened = metric->least > 0 && contrast.margin > metric->margin;
    return " (margin " + (is_widened ? least_of(metric) : fmt::format("{:g}%", *contrast.margin * 100)) + ")";
}

/// The row's vote as if it were confirmed. Nothing for a row without a margin.
std::optional<Vote> bare_vote(Metric metric, const Contrast& contrast) {
    if (contrast.paired && contrast.margin) return vote_on_ratio(metric, *contrast.paired, *contrast.margin);
    std::optional<Vote> vote = contrast.least_seen ? difference_vote(metric, contrast) : std::nullopt;
    if (vote) vote->is_confirmed = true;
    return vote;
}

}  // namespace

std::string vote_of(Metric metric, const Contrast& contrast) {
    if (contrast.ignored_verdict) return fmt::format("{}, ignored", name_of(*contrast.ignored_verdict));
    const std::string margin = margin_of(metric, contrast);
    const std::optional<Vote> vote = bare_vote(metric, contrast);
    if (contrast.verdict == Verdict::inconclusive && vote &&
        (vote->verdict() == Verdict::worse || vote->verdict() == Verdict::better))
        return "inconclusive: not yet confirmed" + margin;
    if (contrast.verdict) return std::string{name_of(*contrast.verdict)} + margin;
    if (contrast.margin)
        return (vote && vote->leaning() != Verdict::same ? "unproven" : "nothing found") + margin;
    return contrast.client_bound ? "no vote: the generator was the limit" : "";
}

std::string describe_checks(const Run& run) {
    if (!has_record_of_checks(run)) return {};
    std::vector<std::string> quiet;
    std::vector<std::string> least;
    std::map<std::string, std::vector<std::string>> missing;
    for (const CheckName check : run.rule->checks) {
        if (check == CheckName::timing || check == CheckName::counts) continue;
        const Coverage coverage = coverage_of(run, check);
        if (coverage.measured && !coverage.found) {
            quiet.push_back(std::string{name_of(check)} + coverage.extent());
            least.insert(least.end(), coverage.could_have_seen.begin(), coverage.could_have_seen.end());
        }
        for (const auto& [reason, labels] : coverage.missing) {
            missing[reason].push_back(coverage.measured ? fmt::to_string(fmt::join(labels, ", "))
                                                        : std::string{name_of(check)});
        }
    }
    std::string text;
    if (!quiet.empty())
        text = fmt::format("Nothing found in {}{}.\n", listed(quiet, "or"),
                           least.empty() ? "" : ". It would have seen " + listed(least, "or"));
    for (const auto& [reason, names] : missing)
        text += fmt::format("Not checked: {} ({}).\n", fmt::join(names, ", "), reason);
    return text;
}

std::string describe_scope(const Run& run) {
    if (!has_record_of_checks(run)) return {};
    std::vector<std::string> covered;
    std::vector<std::string> left_out;
    for (const CheckName check : all_checks()) {
        const Coverage coverage = coverage_of(run, check);
        const bool may_not_apply =
            check == CheckName::streams ||
            (check == CheckName::scaling && std::ranges::count(run.rule->checks, check) > 0);
        if (may_not_apply && !coverage.measured && coverage.missing.empty()) continue;
        const std::string name{check == CheckName::timing ? "CPU, speed" : name_of(check)};
        (coverage.voted ? covered : left_out).push_back(coverage.voted ? name + coverage.extent() : name);
    }
    for (const Metric metric : run.rule->ignored) {
        if (coverage_of(run, metric.check()).voted) left_out.push_back(label_of(metric));
    }
    const ServerResult* head = run.server(run.comparisons.front().head);
    return fmt::format("That covers {}{}{}.", covered.empty() ? "nothing" : listed(covered, "and"),
                       head != nullptr && head->age
                           ? ", over a process's first " + format_age(head->age->requests) + " requests" +
                                 seconds_lived(run, *head->age)
                           : ", in a young process",
                       left_out.empty() ? "" : "; not " + listed(left_out, "or"));
}

}  // namespace layerbench
