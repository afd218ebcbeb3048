#include "harness/output/markdown.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"
#include "harness/output/footnotes.hpp"
#include "harness/output/gate.hpp"
#include "harness/output/text.hpp"
#include "harness/output/views.hpp"

namespace layerbench {
namespace {

constexpr std::size_t sites_shown = 50;  // GitHub drops a summary of over 1 MiB without a word.

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char c : printable(text)) {
        if (std::string_view{"\\`*_[]<>|&~#!$@"}.find(c) != std::string_view::npos) safe += '\\';
        safe += c == '\n' ? ' ' : c;
    }
    return safe;
}

/// A fence longer than any run of backticks inside it.
std::string fenced(const std::string& text) {
    std::string fence = "```";
    while (text.find(fence) != std::string::npos) fence += '`';
    return text.empty() ? "" : fmt::format("{0}text\n{1}{0}\n\n", fence, printable(text));
}

std::string table(const std::vector<Row>& rows) {
    std::string text;
    for (const Row& row : rows) {
        for (const std::string& cell : row) text += "| " + escaped(cell) + " ";
        text += "|\n";
        if (&row != &rows.front()) continue;
        for (std::size_t i = 0; i < row.size(); ++i) text += "| --- ";
        text += "|\n";
    }
    return text + "\n";
}

std::string gate_section(const Result& result, const Run& run) {
    std::string text = fmt::format("**Profile {}:** {}\n\n{}", escaped(run.profile),
                                   escaped(describe_load(run.conditions)), table(check_rows(run)));
    for (const BudgetCheck& check : run.checks) {
        if (check.status != CheckStatus::over) continue;
        text += escaped(describe_failure(run, check)) + "\n\n";
        std::vector<Site> sites = check.sites;
        sites.resize(std::min(sites.size(), sites_shown));
        if (!sites.empty()) text += fenced(render_sites(sites, false));
    }
    return text + fenced(Footnotes{result, run}.text());
}

}  // namespace

std::string text_as_markdown(const Result& result) {
    return fenced(render_text(result));
}

std::string gate_as_markdown(const Result& result) {
    std::string text;
    for (const Run& run : result.runs) text += gate_section(result, run);
    return text;
}

std::string render_markdown(const Result& whole) {
    Result result = whole;
    for (Problem& problem : result.problems) problem = without_servers_words(problem);
    const View view = view_of(result);
    const std::string headline = view.markdown_headline(result);
    return fmt::format("### layerbench {}{}{}\n\n{}{}", escaped(result.command), headline.empty() ? "" : ": ",
                       escaped(headline), view.markdown(result), fenced(render_failure(result)));
}

}  // namespace layerbench
