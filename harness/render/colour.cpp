#include "harness/render/colour.hpp"

#include <unistd.h>

#include <cstdlib>

namespace layerbench {

namespace {

bool takes_colour() {
    const char* refusal = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return ::isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0') && terminal != nullptr &&
           std::string_view{terminal} != "dumb";
}

}  // namespace

// Both compare and gate end with their verdict.
std::string for_standard_output(const std::string& text, const Result& result) {
    if (!takes_colour() || !result.verdict || text.size() < 2) return text;
    const bool bad = result.verdict == Verdict::worse || result.verdict == Verdict::mixed;
    const bool good =
        result.verdict == Verdict::better || (result.command == "gate" && result.verdict == Verdict::same);
    const std::size_t last = text.rfind('\n', text.size() - 2) + 1;
    return text.substr(0, last) +
           (bad    ? "\x1b[31m"
            : good ? "\x1b[32m"
                   : "\x1b[33m") +
           text.substr(last, text.size() - 1 - last) + "\x1b[0m\n";
}

}  // namespace layerbench
