#include "harness/output/text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"
#include "harness/output/format.hpp"
#include "harness/output/views.hpp"

namespace layerbench {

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

std::string render_text(const Result& result) {
    return printable(view_of(result).text(result));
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
