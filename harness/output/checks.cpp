#include "harness/output/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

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
    std::vector<std::string> could_have_seen;
    std::map<std::string, std::vector<std::string>> missing;  ///< Labels, by reason.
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

std::string margin_of(Metric metric, const Contrast& contrast) {
    if (!contrast.margin)
        return contrast.least_seen ? " (margin " + format_value(metric, *contrast.least_seen) + ")" : "";
    const bool is_widened = metric->least_us > 0 && contrast.margin > metric->margin;
    return fmt::format(" (margin {:g}%{})", *contrast.margin * 100,
                       is_widened ? fmt::format(", to reach {:g} ms", metric->least_us / 1e3) : "");
}

bool clears_margin(const Contrast& contrast) {
    if (const auto ratios = contrast.interval(); ratios && contrast.margin)
        return ratios->low > 1 + *contrast.margin || ratios->high * (1 + *contrast.margin) < 1;
    const auto& differences = contrast.differences;
    return differences && contrast.least_seen &&
           std::max(differences->low, -differences->high) > contrast.least_seen;
}

}  // namespace

std::string vote_of(Metric metric, const Contrast& contrast) {
    if (contrast.ignored_verdict) return fmt::format("{}, ignored", name_of(*contrast.ignored_verdict));
    const std::string margin = margin_of(metric, contrast);
    if (contrast.verdict == Verdict::inconclusive && clears_margin(contrast))
        return "inconclusive: not yet confirmed" + margin;
    if (contrast.verdict) return std::string{name_of(*contrast.verdict)} + margin;
    if (contrast.margin) {
        const bool looks_level =
            std::abs(std::log(contrast.ratio().value_or(1))) <= std::log1p(*contrast.margin);
        return (looks_level ? "nothing found" : "unproven") + margin;
    }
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
            quiet.push_back(std::string{name_of(check)} + (coverage.missing.empty() ? "" : " (in part)"));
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
        const bool has_no_stream =
            check == CheckName::streams && !coverage.measured && coverage.missing.empty();
        if (has_no_stream) continue;
        const std::string name{check == CheckName::timing ? "CPU, speed" : name_of(check)};
        (coverage.voted ? covered : left_out)
            .push_back(coverage.voted && !coverage.missing.empty() ? name + " (in part)" : name);
    }
    for (const Metric metric : run.rule->ignored) {
        if (coverage_of(run, metric.check()).voted) left_out.push_back(label_of(metric));
    }
    const ServerResult* head = run.server(run.comparisons.front().head);
    return fmt::format("That covers {}{}{}.", covered.empty() ? "nothing" : listed(covered, "and"),
                       head != nullptr && head->age
                           ? ", over a process's first " + format_age(head->age->requests) + " requests"
                           : ", in a young process",
                       left_out.empty() ? "" : "; not " + listed(left_out, "or"));
}

}  // namespace layerbench
