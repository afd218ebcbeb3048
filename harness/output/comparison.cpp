#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/output/checks.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"
#include "harness/output/latency.hpp"
#include "harness/output/routes.hpp"
#include "harness/output/text.hpp"

namespace layerbench {
namespace {

/// A run that holds one comparison and both its servers.
struct ComparedServers {
    const ServerResult& base;
    const ServerResult& head;
    const Comparison& comparison;
};

std::optional<ComparedServers> sides_of(const Run& run) {
    if (run.server("base") == nullptr || run.server("head") == nullptr || run.comparisons.empty())
        return std::nullopt;
    return ComparedServers{*run.server("base"), *run.server("head"), run.comparisons.front()};
}

std::string side_title(const ServerResult& server) {
    return server.revision.empty() ? server.command : server.revision;
}

std::string signed_value(Metric metric, double value) {
    return (value > 0 ? "+" : "") + format_value(metric, value);
}

std::string interval_of(Metric metric, const Contrast& contrast) {
    if (!metric.is_check() || !contrast.differences) return format_interval(contrast.interval());
    return signed_value(metric, contrast.differences->low) + " to " +
           signed_value(metric, contrast.differences->high);
}

std::string change_of(Metric metric, const Contrast& contrast) {
    if (contrast.drift) return format_change(*contrast.drift) + " further";
    if (metric.is_check() && contrast.difference) return signed_value(metric, *contrast.difference);
    return contrast.paired       ? format_change(contrast.paired->value)
           : contrast.difference ? format_difference(*contrast.difference)
                                 : "";
}

std::string why_it_suits(Metric metric, Verdict verdict, bool was_timed) {
    if (metric.is_count() && !was_timed) return "counts are exact, and time was not measured";
    if (metric.is_count())
        return "time shows no change beyond its margins, and counts are exact where a change is too small to "
               "time";
    if (verdict == Verdict::same)
        return "it resolves the smallest changes, and no other timing that votes showed any waiting";
    if (metric->votes == Votes::when_chosen) return "it was chosen with --decide-by";
    return metric->why_it_suits.empty() ? "it moved by more than its margin"
                                        : std::string{metric->why_it_suits};
}

/// The timing that holds an undecided verdict up, or else CPU.
Metric sticking_point(const Comparison& comparison) {
    if (comparison.decided_by) return *comparison.decided_by;
    for (const auto& [metric, contrast] : comparison.metrics) {
        if (contrast.verdict == Verdict::inconclusive) return metric;
    }
    return Metric::cpu_ns_per_request;
}

std::string before_and_after(const ComparedServers& sides, Metric metric) {
    const auto found = sides.comparison.metrics.find(metric);
    const Contrast contrast = found == sides.comparison.metrics.end() ? Contrast{} : found->second;
    const std::string interval = format_interval(contrast.interval());
    return fmt::format("{} {} → {} ({}{})", label_of(metric), format_figure(sides.base.metrics, metric),
                       format_figure(sides.head.metrics, metric), change_of(metric, contrast),
                       interval.empty() ? "" : ", interval " + interval);
}

std::string method_line(const Result& result, const Run& run, const ComparedServers& sides) {
    const bool reply_changed =
        std::ranges::count(result.problems, ProblemCode::reply_changed, &Problem::code) > 0;
    std::string pairs = "not timed";
    if (const auto& plan = run.plan) {
        pairs = fmt::format("{} of fresh processes {}, after {} of warm-up",
                            counted(sides.comparison.rotations.value_or(0), "pair"), describe_plan(*plan),
                            plan->warmup_requests > 0
                                ? format_count(static_cast<double>(plan->warmup_requests)) + " requests"
                                : fmt::format("{:.0f} ms", plan->warmup_ms));
    }
    if (run.rule && run.rule->layouts) pairs += fmt::format(", in {} link layouts", *run.rule->layouts);
    return fmt::format(
        "{}; {}, server on CPU {}; {}; base `{}`, head `{}`.", pairs,
        counted(run.conditions.connections, "connection"), fmt::join(run.conditions.server_cpus, ","),
        reply_changed ? "replies differ" : "same reply", side_title(sides.base), side_title(sides.head));
}

/// How the sides' TLS differs, which is as a rule the cause of what else does.
std::vector<std::string> tls_changes(const ComparedServers& sides) {
    const auto& was = sides.base.tls;
    const auto& is = sides.head.tls;
    if (!was || !is)
        return was || is ? std::vector<std::string>{was ? "TLS on → off" : "TLS off → on"}
                         : std::vector<std::string>{};
    std::vector<std::string> changes;
    const auto add = [&](std::string_view what, const std::string& from, const std::string& to) {
        if (from != to) changes.push_back(fmt::format("TLS {} {} → {}", what, from, to));
    };
    add("version", was->version, is->version);
    add("cipher", was->cipher, is->cipher);
    add("group", was->group, is->group);
    add("key", was->key, is->key);
    add("resumption", was->resumes ? "on" : "off", is->resumes ? "on" : "off");
    if (std::abs(is->records_per_reply - was->records_per_reply) >= 0.5)
        add("records a reply", format_count(was->records_per_reply), format_count(is->records_per_reply));
    return changes;
}

/// A change of under half the margin may be no more than where the linker put the code, and is not named.
std::string advice_when_same(const Contrast& cpu, bool was_meant_to_help) {
    const double margin = cpu.margin.value_or(0);
    const Interval interval = cpu.interval().value_or(Interval{1, 1});
    const bool cheaper = interval.high < 1 && cpu.ratio() < 1 - margin / 2;
    std::string text = "same. It costs nothing.";
    if (cheaper || (interval.low > 1 && cpu.ratio() > 1 + margin / 2)) {
        text = fmt::format("same. It costs nothing{}: it is about {:.2g}% {}, within the margin of {:g}%.",
                           cheaper ? "" : " that matters", std::abs(*cpu.ratio() - 1) * 100,
                           cheaper ? "cheaper" : "dearer", margin * 100);
    }
    if (!was_meant_to_help) return text;
    return text + (cheaper ? " Keep it if so little is worth having." : " It did not help, either.");
}

/// The profiles that reached no verdict, where there are several.
std::string unsettled_profiles(const Result& result) {
    std::vector<std::string> names;
    for (const Run& run : result.runs) {
        if (sides_of(run) && run.comparisons.front().verdict == Verdict::inconclusive)
            names.push_back(run.profile);
    }
    if (names.empty() || result.runs.size() == 1) return {};
    return fmt::format(" Not settled, and so possibly worse: profile{} {}.", names.size() == 1 ? "" : "s",
                       fmt::join(names, ", "));
}

/// How to settle a trade, given the metric that lost.
std::string advice_when_mixed(const Comparison& comparison) {
    std::set<std::string_view> losers;
    for (const auto& [metric, contrast] : comparison.metrics) {
        if (!metric.is_check() || contrast.verdict != Verdict::worse) continue;
        // The steps of `clients` have nothing to do with each other.
        losers.insert(metric.check() == CheckName::clients ? metric->key : name_of(metric.check()));
    }
    if (losers.empty()) return "mixed. Revert, or say what matters most with --decide-by.";
    return fmt::format(
        "mixed. Revert, or accept the trade with --ignore {}, or say what matters most with --decide-by.",
        fmt::join(losers, ","));
}

std::string advice_when_unsettled(const Run& run, Metric metric) {
    const Comparison& comparison = run.comparisons.front();
    const Contrast cpu = run.contrast(comparison.head, Metric::cpu_ns_per_request);
    if (metric.is_check())
        return "inconclusive. There was no time to confirm this in fresh processes: raise --max-time.";
    if (!run.plan)
        return "inconclusive. Nothing that votes has changed, but only timing can show `same`: add it to "
               "--checks.";
    if (!cpu.unavailable.empty() && !cpu.paired) return "inconclusive, because " + cpu.unavailable + ".";
    if (run.contrast(comparison.head, metric).ignored_verdict)
        return "inconclusive. Nothing that votes has changed, but the timings that can show `same` have no "
               "vote: "
               "name another timing with --decide-by.";
    if (metric == Metric::lifetime_cpu_ns_per_request) {
        return comparison.metrics.contains(metric)
                   ? "inconclusive. Head seems to put work off: over its whole life it keeps little of what "
                     "it saves "
                     "on each request. Do not keep it for its speed; a longer --age shows more."
                   : "inconclusive. Head looks better, but there was no time to see whether it only puts "
                     "work off: "
                     "raise --max-time.";
    }
    if (metric == Metric::total_cpu_ns_per_request && cpu.verdict == Verdict::better)
        return "inconclusive. What head saves, its dependencies seem to spend. If only its own CPU matters, "
               "add --decide-by cpu.";
    if (metric == Metric::sustained_cpu_ns_per_request)
        return "inconclusive. Head may have a rare, large cost, or work in the background. Neither keep nor "
               "revert yet: raise --max-time.";
    const auto more = comparison.more_seconds_needed;
    return fmt::format("inconclusive. Neither keep nor revert yet: {}.",
                       !more          ? "raise --max-time"
                       : *more > 3600 ? "over an hour more would be needed, so choose another --margin"
                                      : fmt::format("about {:.0f} s more of --max-time should settle it",
                                                    std::ceil(*more / 10) * 10));
}

std::string list_of_accepted(const Run& run) {
    std::vector<std::string> texts;
    texts.reserve(run.rule->accepted.size());
    for (const Acceptance& each : run.rule->accepted)
        texts.push_back(fmt::format("\"{}\" ({:.7})", each.text, each.commit));
    return fmt::to_string(fmt::join(texts, ", "));
}

std::string advice_for(Verdict verdict, const Run& run, Metric metric) {
    if (const auto accepted = run.comparisons.front().accepted; accepted && run.rule)
        return fmt::format(fmt::runtime(*accepted ? "{}, and accepted by {}."
                                                  : "{}, beyond what was accepted by {}. Revert."),
                           name_of(verdict), list_of_accepted(run));
    const bool by_count = metric.is_count();
    switch (verdict) {
        case Verdict::better: return by_count ? "better as a count, not as speed. Keep." : "better. Keep.";
        case Verdict::worse: return by_count ? "worse as a count, not as speed. Revert." : "worse. Revert.";
        case Verdict::same:
            return advice_when_same(run.contrast("head", Metric::cpu_ns_per_request),
                                    run.rule && run.rule->meant_to_help == true);
        case Verdict::mixed: return advice_when_mixed(run.comparisons.front());
        case Verdict::inconclusive: break;
    }
    return advice_when_unsettled(run, metric);
}

std::string relink_warning(const Result& result, const Run& run) {
    const auto found = std::ranges::find_if(result.problems, [&](const Problem& problem) {
        return problem.code == ProblemCode::relink && problem.profile == run.profile;
    });
    return found == result.problems.end() ? "" : " " + found->message;
}

/// Why the exit code is not 0.
std::string far_worse_warning(const Result& result) {
    return could_be_far_worse(result)
               ? fmt::format(
                     " It is not yet shown to be less than {:g}% worse in CPU and req/s, so this run fails.",
                     thresholds::most_unsettled_loss * 100)
               : "";
}

std::string comparison_table(const Run& run, const ComparedServers& sides, Footnotes& notes) {
    std::vector<Row> rows{{"", "base" + notes.about("base"), "head" + notes.about("head"), "change",
                           "99% interval", "verdict"}};
    for (const auto& [metric, contrast] : sides.comparison.metrics) {
        if (metric.is_check() && !contrast.verdict && !contrast.ignored_verdict) continue;
        const bool is_ignored =
            metric.is_timing() && run.rule && std::ranges::count(run.rule->ignored, metric) > 0;
        rows.push_back({label_of(metric), notes.figure(sides.base.metrics, metric),
                        notes.figure(sides.head.metrics, metric), change_of(metric, contrast),
                        interval_of(metric, contrast), is_ignored ? "ignored" : vote_of(metric, contrast)});
    }
    for (const auto& [name, before] : sides.base.dependency_cpu_ns_per_request) {
        const auto& after = sides.head.dependency_cpu_ns_per_request;
        if (after.contains(name))
            rows.push_back({name + "'s CPU/request", format_time(before), format_time(after.at(name))});
    }
    return rows.size() > 1 ? format_table(rows, "lrrrll") : "";
}

}  // namespace

std::string describe_contrast(Metric metric, const Contrast& contrast) {
    const std::string interval = interval_of(metric, contrast);
    return fmt::format("{} {}{}", label_of(metric), change_of(metric, contrast),
                       interval.empty() ? "" : " (" + interval + ")");
}

std::string render_table_so_far(Run run) {
    // What is still to come needs no footnote.
    for (ServerResult& server : run.servers)
        std::erase_if(server.metrics, [](const auto& named) { return !named.second.value; });
    Footnotes none{{}, run};
    return comparison_table(run, sides_of(run).value(), none);
}

std::string render_comparison(const Result& result, const Run& run) {
    const auto sides = sides_of(run);
    if (!sides) return {};
    Footnotes notes{result, run};
    std::string table = comparison_table(run, *sides, notes);
    if (!table.empty()) table += latency_legend(run);
    table += route_table(route_change_rows(run));
    if (const std::string checks = describe_checks(run); !checks.empty())
        table += (table.empty() ? "" : "\n") + checks;
    if (!sides->head.leak_sites.empty())
        table += "\nNever freed in head, for each request:\n" + render_sites(sides->head.leak_sites, false);
    const auto syscalls = sides->comparison.metrics.find(Metric::syscalls_per_request);
    if (syscalls != sides->comparison.metrics.end() && syscalls->second.difference.value_or(0) != 0) {
        table += fmt::format("\nSyscalls in base: {}\nSyscalls in head: {}\n", describe_syscalls(sides->base),
                             describe_syscalls(sides->head));
    }
    for (const RouteComparison& route : sides->comparison.requests) {
        if (!route.changed_sites.empty())
            table += fmt::format("\nCall sites that changed in \"{}\":\n{}", route.name,
                                 render_sites(route.changed_sites, true));
    }
    if (const auto& sites = sides->comparison.changed_sites;
        !sites.empty() && sides->comparison.requests.empty())
        table += "\nCall sites that changed:\n" + render_sites(sites, true);
    return fmt::format("{}\nbase: {}\n{}head: {}\n{}\n{}{}", describe_load(run.conditions),
                       side_title(sides->base), tls_line(sides->base), side_title(sides->head),
                       tls_line(sides->head), table, notes.text());
}

Summary summarize_comparison(const Result& result) {
    const Verdict verdict = result.verdict.value_or(Verdict::inconclusive);
    const auto with = [&](Verdict wanted) {
        return std::ranges::find_if(result.runs, [&](const Run& run) {
            return sides_of(run) && run.comparisons.front().verdict == wanted;
        });
    };
    const auto refused = std::ranges::find_if(result.runs, [](const Run& run) {
        return sides_of(run) && run.comparisons.front().accepted == false;
    });
    const auto run = refused != result.runs.end()         ? refused
                     : with(verdict) != result.runs.end() ? with(verdict)
                                                          : with(Verdict::worse);
    if (run == result.runs.end()) return {};
    const ComparedServers sides = *sides_of(*run);
    const Comparison& comparison = sides.comparison;
    const Metric metric = verdict == Verdict::inconclusive
                              ? sticking_point(comparison)
                              : comparison.decided_by.value_or(Metric::cpu_ns_per_request);
    const std::string where = result.runs.size() > 1 ? " in profile " + run->profile : "";

    Summary summary{.method = method_line(result, *run, sides)};
    std::vector<std::string> changes;
    if (comparison.metrics.contains(metric) && comparison.decided_by_request.empty())
        changes.push_back(before_and_after(sides, metric));
    if (verdict == Verdict::inconclusive && !comparison.decided_by_request.empty()) {
        summary.metric = fmt::format("none settled it: {} of the route \"{}\"{} may be beyond its margin.",
                                     label_of(metric), comparison.decided_by_request, where);
    } else if (verdict == Verdict::inconclusive &&
               (changes.empty() || run->contrast("head", metric).ignored_verdict)) {
        summary.metric = "none settled it.";
    } else if (metric == Metric::lifetime_cpu_ns_per_request) {
        summary.metric =
            fmt::format("none settled it: {}{} does not bear the gain out.", label_of(metric), where);
    } else if (verdict == Verdict::inconclusive) {
        summary.metric = fmt::format("none settled it: {}{} is not yet clearly within or beyond its margin.",
                                     label_of(metric), where);
    } else if (verdict == Verdict::mixed) {
        summary.metric = "none settled it: one thing got better and another worse.";
    } else if (!comparison.decided_by_request.empty()) {
        summary.metric = fmt::format(
            "{} of the route \"{}\"{}: it changed clearly, which counts however small a part of the mix it "
            "is.",
            label_of(metric), comparison.decided_by_request, where);
    } else {
        summary.metric = fmt::format("{}{}: {}.", label_of(metric), where,
                                     why_it_suits(metric, verdict, run->plan.has_value()));
    }
    // Both sides of a trade are shown, and the first finding of each check.
    std::set<std::pair<CheckName, Verdict>> shown{
        {metric.check(), run->contrast("head", metric).verdict.value_or(verdict)}};
    for (const auto& [other, contrast] : comparison.metrics) {
        if (other == metric || (contrast.verdict != Verdict::better && contrast.verdict != Verdict::worse))
            continue;
        if (other.is_check() ? shown.emplace(other.check(), *contrast.verdict).second
                             : verdict == Verdict::mixed)
            changes.push_back(before_and_after(sides, other));
    }
    if (verdict != Verdict::same)
        std::ranges::move(describe_changed_routes(*run), std::back_inserter(changes));
    std::ranges::move(tls_changes(sides), std::back_inserter(changes));
    if (!sides.head.leak_sites.empty() && (verdict == Verdict::worse || verdict == Verdict::mixed))
        changes.push_back("leaked at " + describe_site(sides.head.leak_sites.front()));
    const std::string scope =
        verdict == Verdict::same || verdict == Verdict::better ? describe_scope(*run) : "";
    summary.decision =
        fmt::format("{}{}{}{}{}{}{}", fmt::join(changes, ", "), changes.empty() ? "" : ": ",
                    advice_for(verdict, *run, metric), scope.empty() ? "" : " " + scope,
                    relink_warning(result, *run), unsettled_profiles(result), far_worse_warning(result));
    return summary;
}

}  // namespace layerbench
