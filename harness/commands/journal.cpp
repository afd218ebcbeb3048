#include "harness/result/journal.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/commands/job.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {

ExitCode journal_command(const Options& options) {
    std::string text;
    for (const Experiment& experiment : read_journal(options.journal)) {
        const auto indented = [](const std::string& lines) {
            return replace_all(lines, "\n", "\n" + std::string(26, ' '));
        };
        text += fmt::format("{:<10.10}  {:<12}  {}\n", experiment.date, experiment.verdict,
                            indented(experiment.note));
        if (!experiment.decision.empty()) text += fmt::format("{:26}{}\n", "", indented(experiment.decision));
    }
    if (text.empty()) {
        text = fmt::format(
            "{} holds no experiments yet. Add one with: layerbench compare --note \"what I tried\"\n",
            options.journal);
    }
    print(printable(text));
    return ExitCode::ok;
}

}  // namespace layerbench
