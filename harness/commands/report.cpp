#include "harness/commands/job.hpp"
#include "harness/render/markdown.hpp"
#include "harness/render/text.hpp"
#include "harness/result/json.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_result_mib = 256;

}  // namespace

ExitCode report_command(const Options& options) {
    const Result result =
        result_from_json(read_text_input(options.result_file, max_result_mib), options.result_file);
    print(options.format == "json"       ? to_json(result)
          : options.format == "markdown" ? render_markdown(result)
                                         : render_text(result) + render_failure(result));
    return ExitCode::ok;
}

}  // namespace layerbench
