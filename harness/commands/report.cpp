#include <map>

#include "harness/commands/job.hpp"
#include "harness/render/colour.hpp"
#include "harness/render/markdown.hpp"
#include "harness/render/text.hpp"
#include "harness/report/exports.hpp"
#include "harness/report/html.hpp"
#include "harness/result/json.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_result_mib = 256;

struct ReportFormat {
    std::string (*render)(const Result&);
    bool feeds_history = false;
};

const std::map<std::string, ReportFormat>& formats() {
    static const std::map<std::string, ReportFormat> all{
        {"text", {[](const Result& result) {
             return for_standard_output(render_text(result), result) + render_failure(result);
         }}},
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

}  // namespace

std::vector<std::string> report_formats() {
    std::vector<std::string> names;
    for (const auto& format : formats()) names.push_back(format.first);
    return names;
}

ExitCode report_command(const Options& options) {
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

}  // namespace layerbench
