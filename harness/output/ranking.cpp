#include "harness/output/ranking.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/analysis/ladder/ranking.hpp"
#include "harness/analysis/rotations/timings.hpp"
#include "harness/output/charts.hpp"
#include "harness/output/footnotes.hpp"

namespace layerbench {
namespace {

Metric metric_of_ranking(const Run& run) {
    return ranked_metric(run.rule.value_or(Rule{}));
}

std::optional<Interval> interval_against_first(const Placing& placing) {
    return placing.low && placing.high ? std::optional{Interval{*placing.low, *placing.high}} : std::nullopt;
}

std::vector<Row> ranking_rows(const Run& run, Footnotes& notes) {
    const Metric decisive = metric_of_ranking(run);
    std::vector<Metric> others =
        present_in(run.servers,
                   {Metric::cpu_ns_per_request, Metric::requests_per_second, Metric::unloaded_latency_p50_us,
                    Metric::latency_p99_us, Metric::allocations_per_request, Metric::resident_bytes});
    std::erase(others, decisive);
    std::vector<Row> rows{{"place", "candidate", label_of(decisive), "vs first", "99% interval"}};
    for (const Metric metric : others)
        rows[0].emplace_back(metric->heading.empty() ? metric->label : metric->heading);
    for (const Placing& placing : run.ranking) {
        const ServerResult* server = run.server(placing.name);
        if (server == nullptr) continue;
        const bool is_shared = std::ranges::count(run.ranking, placing.place, &Placing::place) > 1;
        const bool is_first = &placing == &run.ranking.front();
        Row& row = rows.emplace_back(Row{fmt::format("{}{}", placing.place,
                                                     !placing.settled ? "?"
                                                     : is_shared      ? "="
                                                                      : ""),
                                         placing.name + notes.about(placing.name),
                                         notes.figure(server->metrics, decisive),
                                         is_first || !placing.ratio ? "" : format_change(*placing.ratio),
                                         is_first ? "" : format_interval(interval_against_first(placing))});
        for (const Metric metric : others) row.push_back(notes.figure(server->metrics, metric));
    }
    return rows;
}

std::string ranking_legend(const Run& run) {
    if (!std::ranges::all_of(run.ranking, &Placing::settled))
        return "= marks a shared place. ? marks one that is shared for want of proof: a longer --max-time "
               "may part it.\n";
    const bool has_tie = std::ranges::adjacent_find(run.ranking, {}, &Placing::place) != run.ranking.end();
    return has_tie ? "= marks a shared place: the measured difference is within the margin.\n" : "";
}

std::string list_of_labels(const std::vector<Metric>& metrics) {
    std::vector<std::string> labels(metrics.size());
    std::ranges::transform(metrics, labels.begin(), label_of);
    return in_a_row(labels);
}

std::string describe_lead(const Run& run) {
    const Metric metric = metric_of_ranking(run);
    std::vector<std::string> best;
    for (const Placing& placing : run.ranking) {
        if (placing.place == 1) best.push_back(placing.name);
    }
    std::string text = best.size() == 1 ? fmt::format("{} is best in {}", best.front(), label_of(metric))
                                        : fmt::format("{} {} in {}", in_a_row(best),
                                                      run.ranking.front().settled ? "share the first place"
                                                                                  : "could not be told apart",
                                                      label_of(metric));
    if (best.size() == run.ranking.size()) return text + ".";
    const Placing& next = run.ranking[best.size()];
    const std::string interval = format_interval(interval_against_first(next));
    return fmt::format("{}. Next is {}{}{}{}.", text, next.name,
                       next.ratio ? ", at " + format_change(*next.ratio) : "",
                       interval.empty() ? "" : " (" + interval + ")",
                       run.final && run.final->runner_up == next.name ? ", measured afresh" : "");
}

}  // namespace

std::string ranking_conclusion(const Run& run) {
    if (run.ranking.empty()) return {};
    std::string text = describe_lead(run);
    const std::string& first = run.ranking.front().name;
    std::map<std::string, std::vector<std::string>> trades;
    for (const Placing& placing : run.ranking) {
        if (!placing.wins_in.empty()) trades[list_of_labels(placing.wins_in)].push_back(placing.name);
        if (placing.place == 1 && !placing.loses_in.empty())
            text += fmt::format("\n{} is worse than {} in {}.", placing.name, first,
                                list_of_labels(placing.loses_in));
    }
    for (const auto& [metrics, names] : trades)
        text += fmt::format("\nA trade: {} {} better than {} in {}.", in_a_row(names),
                            names.size() == 1 ? "is" : "are", first, metrics);
    return text;
}

std::string render_ranking(const Result& result, const Run& run) {
    Footnotes notes{result, run};
    const std::string table = format_table(ranking_rows(run, notes), "llrrl" + std::string(6, 'r'));
    return fmt::format("{}\n\n{}\n{}{}\n{}", describe_load(run.conditions), table, ranking_legend(run),
                       ranking_conclusion(run), notes.text());
}

Summary summarize_ranking(const Result& result) {
    const Run& run = result.runs.at(0);
    Summary summary{.metric = label_of(metric_of_ranking(run)),
                    .method = fmt::format("{} in rotation; {}.", counted(run.ranking.size(), "candidate"),
                                          describe_load(run.conditions))};
    for (const Run& each : result.runs) {
        std::vector<std::string> places;
        places.reserve(each.ranking.size());
        for (const Placing& placing : each.ranking)
            places.push_back(fmt::format("{}. {}", placing.place, placing.name));
        summary.decision += fmt::format("{}{}{}\nPlaces: {}", summary.decision.empty() ? "" : "\n",
                                        result.runs.size() > 1 ? each.profile + ": " : "",
                                        ranking_conclusion(each), fmt::join(places, "; "));
    }
    return summary;
}

Html ranking_section(const Run& run) {
    const Metric metric = metric_of_ranking(run);
    const ServerResult* first = run.server(run.ranking.front().name);
    std::vector<Strip> strips;
    for (const Placing& placing : run.ranking) {
        const ServerResult* own = run.server(placing.name);
        if (!placing.ratio || own == nullptr || first == nullptr) continue;
        Strip& strip = strips.emplace_back(
            Strip{fmt::format("{}. {}", placing.place, placing.name), run.contrast(placing.name, metric)});
        strip.contrast.paired = {*placing.ratio,
                                 own == first ? std::nullopt : interval_against_first(placing)};
        if (own == first) continue;
        for (const auto& log : log_ratios(run, *first, *own, {metric})) {
            if (log) strip.samples.push_back(std::exp(log->centre));
        }
    }
    Footnotes notes{{}, run};
    const Html table = html_table(ranking_rows(run, notes), "ll");
    return section("Ranking by " + label_of(metric),
                   interval_chart(strips) + table +
                       paragraphs("Each dot is a rotation, and the 99% intervals hold together.\n" +
                                      ranking_legend(run) + notes.text(),
                                  "aside"));
}

}  // namespace layerbench
