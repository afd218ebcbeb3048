#include "harness/system/terminal.hpp"

#include <cstdio>
#include <cstdlib>

#include "base/descriptor.hpp"

namespace layerbench {

void print(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw_errno("cannot write to standard output");
    }
}

bool takes_colour() {
    const char* refusal = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    return ::isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0') && terminal != nullptr &&
           std::string_view{terminal} != "dumb";
}

}  // namespace layerbench
