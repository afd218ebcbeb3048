#include "harness/render/text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"
#include "harness/render/gate.hpp"
#include "harness/render/hotspots.hpp"
#include "harness/render/sweep.hpp"

namespace layerbench {

namespace {

std::string render_findings(const Result& result) {
    std::vector<Row> rows;
    for (const Finding& finding : result.findings) {
        if (finding.topic == "server") rows.emplace_back();
        rows.push_back({finding.remedy.empty() ? "ok" : "GAP", finding.topic, finding.found});
        if (!finding.remedy.empty()) rows.push_back({"", "", "mend: " + finding.remedy});
    }
    std::string text = format_table(rows, "lll");
    for (const Problem& problem : result.problems) {
        if (!invalidates(problem.code)) text += "Note: " + problem.message + "\n";
    }
    return text;
}

}  // namespace

std::string render_text(const Result& result) {
    if (result.command == "doctor") return printable(render_findings(result));
    if (result.command == "sweep") return printable(render_sweep(result));
    using Renderer = std::string (*)(const Result&, const Run&);
    static const std::map<std::string, Renderer> renderers{
        {"ladder", render_ladder}, {"compare", render_comparison}, {"count", render_counts},
        {"gate", render_gate},     {"hotspots", render_hotspots},  {"calibrate", render_calibration}};
    const auto renderer = renderers.find(result.command);
    if (renderer == renderers.end()) return {};
    std::string text;
    for (const Run& run : result.runs) text += (text.empty() ? "" : "\n") + renderer->second(result, run);
    if (result.command == "compare" && result.verdict) {
        const Summary summary = summarize_comparison(result);
        text += fmt::format("\nMetric: {}\nMethod: {}\nDecision: {}\n", summary.metric, summary.method,
                            summary.decision);
    }
    if (result.command == "gate" && !result.runs.empty()) text += "\n" + gate_conclusion(result) + "\n";
    return printable(text);
}

std::string render_failure(const Result& result) {
    std::string text;
    for (const Problem& problem : result.problems) {
        if (!invalidates(problem.code)) continue;
        text += fmt::format("Invalid run{}: {}\n",
                            problem.profile.empty()
                                ? ""
                                : " (profile " + problem.profile +
                                      (problem.point.empty() ? "" : " at " + problem.point) + ")",
                            problem.message);
        if (!problem.output.empty()) text += "Its last output:\n";
        for (const std::string_view line : split(problem.output, "\n")) text += fmt::format("  | {}\n", line);
    }
    return printable(text);
}

}  // namespace layerbench
