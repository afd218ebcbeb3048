#include "harness/output/views.hpp"

#include <fmt/format.h>

#include <map>

#include "harness/output/capacity.hpp"
#include "harness/output/gate.hpp"
#include "harness/output/history.hpp"
#include "harness/output/hotspots.hpp"
#include "harness/output/markdown.hpp"
#include "harness/output/ranking.hpp"
#include "harness/output/sections.hpp"
#include "harness/output/text.hpp"
#include "harness/output/why.hpp"

namespace layerbench {
namespace {

template <std::string (*Render)(const Result&, const Run&)>
std::string each_run(const Result& result) {
    std::string text;
    for (const Run& run : result.runs) text += (text.empty() ? "" : "\n") + Render(result, run);
    return text;
}

template <std::string (*Conclude)(const Run&)>
std::string each_conclusion(const Result& result) {
    std::string text;
    for (const Run& run : result.runs) {
        const std::string line = Conclude(run);
        if (!line.empty()) text += (result.runs.size() > 1 ? run.profile + ": " : "") + line + "\n";
    }
    return text;
}

std::string no_text(const Result& /*result*/) {
    return {};
}

std::string verdict_word(const Result& result) {
    if (!result.valid || !result.verdict) return result.valid ? "" : "invalid";
    return std::string{name_of(*result.verdict)} +
           (is_loss(result.verdict) && !is_rejected(result) ? ", and accepted" : "");
}

std::string compare_text(const Result& result) {
    std::string text = each_run<render_comparison>(result);
    if (!result.verdict) return text;
    const Summary summary = summarize_comparison(result);
    return text + render_why(result) +
           fmt::format("\nMetric: {}\nMethod: {}\nDecision: {}\n", summary.metric, summary.method,
                       summary.decision);
}

std::string compare_conclusion(const Result& result) {
    if (!result.verdict) return {};
    std::string word = verdict_word(result);
    word[0] = static_cast<char>(word[0] - 'a' + 'A');
    const Summary summary = summarize_comparison(result);
    const std::string why = why_sentence(result);
    return fmt::format("{}\nDecision: {}\n{}Metric: {}", word, summary.decision,
                       why.empty() ? "" : "Why: " + why + "\n", summary.metric);
}

std::string gate_text(const Result& result) {
    return result.runs.empty() ? "" : each_run<render_gate>(result) + "\n" + gate_conclusion(result) + "\n";
}

std::string sweep_conclusions(const Result& result) {
    std::string text;
    for (const Curve curve : curves_of(result)) text += sweep_conclusion(result, curve) + "\n";
    return text;
}

template <Html (*Sections)(const Run&)>
Html sections_by_run(const Result& result) {
    Html html;
    for (const Run& run : result.runs)
        html += paragraphs(run.profile + ": " + describe_load(run.conditions), "load") + Sections(run);
    return html;
}

Html sections_by_curve(const Result& result) {
    Html html;
    for (const Curve curve : curves_of(result))
        html += paragraphs(curve.front().profile + ": " + describe_curve(curve), "load") +
                curve_sections(result, curve);
    return html;
}

Html text_as_section(const Result& result) {
    return section("Findings", Html::element("pre", render_text(result)));
}

/// Fills in what a row leaves out.
View completed(View view) {
    if (view.text == nullptr) view.text = no_text;
    if (view.conclusion == nullptr) view.conclusion = no_text;
    if (view.findings == nullptr) view.findings = sections_by_run<run_sections>;
    if (view.markdown_headline == nullptr) view.markdown_headline = verdict_word;
    if (view.markdown == nullptr) view.markdown = text_as_markdown;
    return view;
}

}  // namespace

View view_of(const Result& result) {
    static const std::map<std::string, View> views{
        {"ladder", {.text = each_run<render_ladder>, .conclusion = each_conclusion<ladder_conclusion>}},
        {"compare", {.text = compare_text, .conclusion = compare_conclusion}},
        {"rank", {.text = each_run<render_ranking>, .conclusion = each_conclusion<ranking_conclusion>}},
        {"bisect", {.text = render_history, .conclusion = history_conclusion, .findings = history_sections}},
        {"capacity",
         {.text = each_run<render_capacity>,
          .conclusion = each_conclusion<capacity_conclusion>,
          .findings = sections_by_run<capacity_sections>}},
        {"count", {.text = each_run<render_counts>}},
        {"gate",
         {.text = gate_text,
          .conclusion = gate_conclusion,
          .markdown_headline = gate_conclusion,
          .markdown = gate_as_markdown,
          .same_is_good = true}},
        {"hotspots", {.text = each_run<render_hotspots>, .conclusion = each_conclusion<hotspots_conclusion>}},
        {"sweep", {.text = render_sweep, .conclusion = sweep_conclusions, .findings = sections_by_curve}},
        {"calibrate", {.text = each_run<render_calibration>, .findings = text_as_section}},
        {"doctor", {.text = render_findings, .findings = text_as_section}},
    };
    return completed(views.contains(result.command) ? views.at(result.command) : View{});
}

}  // namespace layerbench
