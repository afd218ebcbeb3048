#include "harness/output/colour.hpp"

#include "harness/output/views.hpp"

namespace layerbench {

// Both compare and gate end with their verdict.
std::string with_coloured_verdict(const std::string& text, const Result& result) {
    if (!result.verdict || text.size() < 2) return text;
    const bool bad = is_rejected(result);
    const bool good = result.verdict == Verdict::better ||
                      (view_of(result).same_is_good && result.verdict == Verdict::same);
    const std::size_t last = text.rfind('\n', text.size() - 2) + 1;
    return text.substr(0, last) +
           (bad    ? "\x1b[31m"
            : good ? "\x1b[32m"
                   : "\x1b[33m") +
           text.substr(last, text.size() - 1 - last) + "\x1b[0m\n";
}

}  // namespace layerbench
