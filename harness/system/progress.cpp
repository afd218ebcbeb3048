#include "harness/system/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {

Progress::Progress() : on_terminal_{::isatty(STDERR_FILENO) == 1} {}

void Progress::stage(const std::string& name) {
    stage_ = scope_.empty() ? name : scope_ + ": " + name;
    if (!on_terminal_) std::cerr << printable(stage_) << '\n';
    detail({});
}

void Progress::detail(const std::string& text) const {
    if (!on_terminal_) return;
    std::string line = text.empty() ? stage_ : stage_ + ": " + text;
    if (ends_at_ && *ends_at_ > Clock::now() + 1s) {
        line += fmt::format(" ({:.0f} s left)", seconds(*ends_at_ - Clock::now()));
    }
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    std::cerr << "\r\x1b[K" + printable(line.substr(0, window.ws_col > 1 ? window.ws_col - 1 : 79));
}

void Progress::clear() const {
    if (on_terminal_) std::cerr << "\r\x1b[K";
}

}  // namespace layerbench
