#include "harness/subject/problem_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stops.hpp"

namespace layerbench {
namespace {

constexpr std::size_t output_lines_shown = 20;
constexpr int most_spoiled_attempts = 10;

std::string last_lines(std::string_view output) {
    const auto lines = split(output, "\n");
    const auto first = lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), output_lines_shown));
    return fmt::to_string(fmt::join(first, lines.end(), "\n"));
}

}  // namespace

void ProblemLog::note(ProblemCode code, const std::string& server, const std::string& message) {
    add_problem(problems_, {code, profile_, server, message, {}, point_});
}

void ProblemLog::fail(ProblemCode code, const std::string& server, const std::string& message,
                      std::string_view output, const Secrets* more_secrets) const {
    throw_if_interrupted();  // What an interrupt cut short is not the server's fault.
    throw InvalidRun{{code, profile_, server, message,
                      last_lines((more_secrets != nullptr ? *more_secrets : secrets_).quote(output)),
                      point_}};
}

void ProblemLog::without_stops(const std::function<void()>& measure) {
    for (int attempt = 0; attempt < most_spoiled_attempts; ++attempt) {
        const std::vector<Problem> known = problems_;
        const StopWitness stops;
        try {
            measure();
            if (!stops.saw_one()) return;
        } catch (const InvalidRun& invalid) {
            if (!stops.saw_one() || invalid.problem.code == ProblemCode::server_exited) throw;
        } catch (const std::runtime_error&) {
            if (!stops.saw_one()) throw;
        }
        problems_ = known;
        note(
            ProblemCode::adjusted, {},
            "layerbench was stopped, as by Ctrl-Z. What it was measuring then was dropped, and taken again.");
    }
    fail(ProblemCode::not_measured, {},
         "layerbench was stopped again and again, so nothing could be measured. Run it without whatever "
         "pauses it, such as cpulimit or a debugger.");
}

}  // namespace layerbench
