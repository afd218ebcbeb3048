#include "harness/output/journal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"
#include "harness/output/ranking.hpp"
#include "harness/output/text.hpp"
#include "harness/output/why.hpp"

namespace layerbench {

Experiment experiment_of(const Result& result, const std::string& note) {
    Experiment experiment{.date = result.started_at, .note = note, .verdict = "invalid"};
    if (!result.valid) {
        const std::string message =
            without_servers_words(*std::ranges::find_if(result.problems, invalidates, &Problem::code))
                .message;
        // The first sentence has the cause. The remedy is of no use to a later reader.
        const std::string line = message.substr(0, message.find('\n'));
        const std::size_t stop = line.find(". ");
        experiment.decision = "No verdict: " + (stop == std::string::npos ? line : line.substr(0, stop + 1));
        return experiment;
    }
    const Summary summary = result.verdict ? summarize_comparison(result) : summarize_ranking(result);
    experiment.verdict = result.verdict ? name_of(*result.verdict) : "ranked";
    experiment.metric = summary.metric;
    experiment.method = summary.method;
    experiment.decision = summary.decision;
    experiment.why = why_sentence(result);
    return experiment;
}

std::string render_journal(const std::vector<Experiment>& experiments, const std::string& file) {
    std::string text;
    for (const Experiment& experiment : experiments) {
        const auto indented = [](const std::string& lines) {
            return replace_all(lines, "\n", "\n" + std::string(26, ' '));
        };
        text += fmt::format("{:<10.10}  {:<12}  {}\n", experiment.date, experiment.verdict,
                            indented(experiment.note));
        if (!experiment.decision.empty()) text += fmt::format("{:26}{}\n", "", indented(experiment.decision));
        if (!experiment.why.empty()) text += fmt::format("{:26}Why: {}\n", "", indented(experiment.why));
    }
    if (text.empty()) {
        text = fmt::format(
            "{} holds no experiments yet. Add one with: layerbench compare --note \"what I tried\"\n", file);
    }
    return printable(text);
}

}  // namespace layerbench
