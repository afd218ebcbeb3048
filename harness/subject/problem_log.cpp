#include "harness/subject/problem_log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr std::size_t output_lines_shown = 20;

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
                      last_lines((more_secrets != nullptr ? *more_secrets : secrets_).redact(output)),
                      point_}};
}

}  // namespace layerbench
