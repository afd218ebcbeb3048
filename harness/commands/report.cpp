#include <map>

#include "harness/commands/job.hpp"
#include "harness/model/problem.hpp"
#include "harness/output/exports.hpp"
#include "harness/output/html.hpp"
#include "harness/output/json.hpp"
#include "harness/output/markdown.hpp"
#include "harness/output/text.hpp"
#include "harness/system/files.hpp"
#include "harness/system/terminal.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_result_mib = 256;

struct ReportFormat {
    std::string (*render)(const Result&);
    bool feeds_history = false;
};

const std::map<std::string, ReportFormat>& formats() {
    static const std::map<std::string, ReportFormat> all{
        {"text", {[](const Result& result) { return terminal_text(result) + render_failure(result); }}},
        {"json", {to_json}},
        {"markdown", {render_markdown}},
        {"html", {render_html}},
        {"csv", {render_csv}},
        {"bencher", {render_bencher, true}},
        {"github-action-benchmark",
         {[](const Result& result) { return render_action_benchmark(result, Better::smaller); }, true}},
        {"github-action-benchmark-bigger",
         {[](const Result& result) { return render_action_benchmark(result, Better::bigger); }, true}},
    };
    return all;
}

struct ReportOptions {
    std::string result_file;
    std::string format = "text";

    void declare(Flags& flags) {
        std::vector<std::string> names;
        for (const auto& each : formats()) names.push_back(each.first);
        flags.argument("RESULT", result_file, "A file written by --json");
        flags.text("--format", "TEXT", format, "How to show it (text)").choices(names);
    }
};

ExitCode run_report(const ReportOptions& options) {
    const Result result =
        result_from_json(read_text_input(options.result_file, max_result_mib), options.result_file);
    const ReportFormat& format = formats().at(options.format);
    if (format.feeds_history && !result.valid) {
        throw InvalidRun{
            {.code = ProblemCode::not_measured,
             .message = options.result_file +
                        " is an invalid run, which has no place in a history. Show it as text to see why."}};
    }
    print(format.render(result));
    return ExitCode::ok;
}

}  // namespace

Command report_command() {
    return {"report", "Show a saved result again, or export it", "result.json --format html > report.html",
            with_options(run_report)};
}

}  // namespace layerbench
