#include "harness/output/html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/output/text.hpp"
#include "harness/output/views.hpp"

namespace layerbench {
namespace {

constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1b2129; --faint: #5a6572; --rule: #dde2e8; --panel: #f3f5f8;
  --good: #17753f; --bad: #bf2b22; --c0: #2f6fbd; --c1: #d9822b; --c2: #2a9d8f; --c3: #9c56b8; --c4: #7d8793 }
@media (prefers-color-scheme: dark) { :root { --page: #12161b; --ink: #e5e9ee; --faint: #9aa5b1; --rule: #2d353f;
  --panel: #1b2129; --good: #5cc98a; --bad: #ff8078; --c0: #66a3ee; --c1: #f0a456; --c2: #4cc5b6; --c3: #c58ae0 } }
body { margin: 0 auto; padding: 24px 20px 60px; max-width: 1200px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
header { padding: 12px 20px; background: var(--panel); border-left: 5px solid var(--faint); border-radius: 4px }
header.better { border-color: var(--good) } header.better h1 { color: var(--good) }
header.worse, header.mixed, header.invalid { border-color: var(--bad) }
header.worse h1, header.mixed h1, header.invalid h1 { color: var(--bad) }
h1 { margin: 4px 0; font-size: 22px; line-height: 1.3 } h2 { margin: 28px 0 8px; font-size: 16px } p { margin: 5px 0 }
.aside, th, figcaption { color: var(--faint); font-size: 13px }
.load { margin-top: 24px; padding-bottom: 4px; border-bottom: 1px solid var(--rule); font-weight: 600 }
.scroll, pre { overflow-x: auto } pre { padding: 12px; background: var(--panel); border-radius: 4px; font-size: 13px }
table { margin: 6px 0 10px; border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: 3px 18px 3px 0; text-align: right; border-bottom: 1px solid var(--rule); white-space: nowrap; vertical-align: top }
.text { text-align: left; white-space: normal } td.text:not(:empty) { min-width: 7em } th.text { white-space: nowrap }
p:not(.load), svg { max-width: 900px } @media (min-width: 1000px) { pre { white-space: pre-wrap } }
.c0 { --c: var(--c0) } .c1 { --c: var(--c1) } .c2 { --c: var(--c2) } .c3 { --c: var(--c3) } .c4 { --c: var(--c4) }
.pale { opacity: .45 }
.stack { display: flex; gap: 2px; height: 34px } .stack div, i { background: var(--c); border-radius: 2px }
.key { display: flex; flex-wrap: wrap; gap: 0 20px; margin-top: 6px; font-size: 14px }
.key i { display: inline-block; width: 11px; height: 11px; margin-right: 6px }
.bars { display: grid; grid-template-columns: auto 1fr auto; gap: 1px 12px; align-items: center; margin: 10px 0; font-size: 13px }
.bars i { display: block; height: 12px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 12px 24px } figure { margin: 0 }
svg { width: 100% } svg text { fill: var(--ink); font-size: 13px } line { stroke: var(--c) } circle { fill: var(--c) }
.grid { stroke: var(--rule) } .zero { stroke: var(--faint) } .curve { stroke-width: 2 } .sample { opacity: .55 }
.margin { stroke: var(--faint); stroke-width: 28; opacity: .16 } .interval { stroke: var(--ink); stroke-width: 3 }
.estimate { fill: var(--ink) }
.flame { position: relative; margin-bottom: 8px } .rose { --c: var(--bad) } .fell { --c: var(--good) }
.flame div { position: absolute; height: 17px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; text-indent: 3px;
  font-size: 11px; line-height: 17px; box-shadow: -1px 0 var(--page); isolation: isolate }
.flame div::before { content: ""; position: absolute; inset: 0; z-index: -1; background: var(--c); opacity: var(--a) }
</style>
)";

/// The first line is the headline.
std::string verdict_of(const Result& result) {
    if (!result.valid)
        return "Invalid run\n" + std::string{split(render_failure(result) + ".", "\n").front()};
    const std::string text = view_of(result).conclusion(result);
    return text.empty() ? "layerbench " + result.command : text;
}

Html verdict_section(const Result& result) {
    const std::string verdict = verdict_of(result) + "\n";
    const std::size_t first = verdict.find('\n');
    const std::string style{!result.valid ? "invalid" : result.verdict ? name_of(*result.verdict) : ""};
    return Html::element("header",
                         Html::element("h1", verdict.substr(0, first)) + paragraphs(verdict.substr(first)) +
                             paragraphs("layerbench " + result.command + " · " + result.started_at, "aside"),
                         {{"class", style}});
}

Html problem_section(const Result& result) {
    std::vector<Row> rows{{"where", "what"}};
    Html output;
    for (const Problem& problem : result.problems) {
        const std::string where{
            trimmed((result.runs.size() > 1 && problem.point.empty() ? problem.profile : problem.point) +
                    " " + problem.server)};
        const auto same =
            std::ranges::find_if(rows, [&](const Row& row) { return row[1] == problem.message; });
        same == rows.end() ? rows.push_back({where, problem.message}) : void((*same)[0] += "; " + where);
        if (!problem.output.empty()) output += Html::element("pre", problem.output);
    }
    return section("Problems",
                   result.problems.empty() ? paragraphs("None was found.") : html_table(rows, "ll") + output);
}

void add_method_rows(const Run& run, std::vector<Row>& rows) {
    const Conditions& c = run.conditions;
    rows.push_back(
        {"CPUs", fmt::format("server on {}, generator on {}", fmt::join(c.server_cpus, ","),
                             c.load_via.empty() ? fmt::to_string(fmt::join(c.load_cpus, ","))
                                                : fmt::to_string(fmt::join(c.load_via, " and ")))});
    for (const ServerResult& server : run.servers)
        rows.push_back({server.name,
                        server.revision.empty() ? server.command : server.revision + ": " + server.command});
    if (std::ranges::any_of(run.servers, [](const ServerResult& server) { return !server.turns.empty(); })) {
        rows.push_back(
            {"turns", fmt::format("The median of {} × {:g} s under {}, each of a fresh process, in an order "
                                  "shuffled each round.",
                                  c.repeats, c.duration_s,
                                  c.generator == GeneratorKind::wrk ? "wrk" : "the built-in generator")});
    }
    for (const Comparison& comparison : run.comparisons) {
        if (!comparison.rotations || !run.plan) continue;
        rows.push_back(
            {"pairs",
             fmt::format("{} against {}: {} of fresh processes, loaded alternately {}.", comparison.head,
                         comparison.base, counted(*comparison.rotations, "pair"), describe_plan(*run.plan))});
    }
    if (std::ranges::any_of(run.servers, [](const ServerResult& server) {
            return server.metrics.contains(Metric::allocations_per_request);
        })) {
        rows.push_back({"counts",
                        "Read after each request on one connection, in processes that were not timed. What "
                        "goes by the clock is left out."});
    }
    if (!run.servers.empty() && !run.servers.front().checked.empty()) {
        rows.push_back({"checks",
                        "Memory is the proportional set size of the whole process tree. A connection's cost "
                        "is that of a request on a new one, less that of a request on a kept one."});
    }
    if (!run.servers.empty() && run.servers.front().search) {
        rows.push_back({"search", fmt::format("Runs of up to {:g} s, or longer at low rates, on one warm "
                                              "process that comes to rest between them.",
                                              c.duration_s)});
    }
    if (!run.servers.empty() && run.servers.front().hotspots) {
        rows.push_back({"profile", fmt::format("perf record on {} fresh processes for {:g} s each. In "
                                               "buckets, inlined code counts towards its caller.",
                                               c.repeats, c.duration_s)});
    }
}

Html method_section(const Result& result) {
    std::vector<Row> all;
    for (const Run& run : result.runs) add_method_rows(run, all);
    std::vector<Row> rows{{"", ""}};
    for (const Row& row : all) {
        if (std::ranges::count(rows, row) == 0) rows.push_back(row);
    }
    const Host& host = result.host;
    const Toolchain& built = result.toolchain;
    rows.push_back({"host", fmt::format("{}, {}, {}, kernel {}", host.cpu, counted(host.cpus, "CPU"),
                                        host.system, host.kernel)});
    rows.push_back({"tool", fmt::format("layerbench {}, built by {} with {} and Boost {}", built.version(),
                                        built.compiler, trimmed(built.flags), built.boost)});
    rows.push_back({"run", fmt::format("{:.0f} s, seed {}", result.elapsed_s, result.seed)});
    return section("Method", html_table(rows, "ll"));
}

}  // namespace

std::string render_html(const Result& result) {
    const Html body = verdict_section(result) + view_of(result).findings(result) + problem_section(result) +
                      method_section(result);
    return fmt::format("{}{}</head>\n{}</html>\n", page_head,
                       Html::element("title", "layerbench " + result.command).markup(),
                       Html::element("body", body).markup());
}

}  // namespace layerbench
