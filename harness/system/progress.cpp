#include "harness/system/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <iostream>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {

Progress::Progress() : on_terminal_{::isatty(STDERR_FILENO) == 1} {}

void Progress::stage(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    stage_ = scope_.empty() ? name : scope_ + ": " + name;
    detail_ = "";
    show();
    if (!ticker_.joinable()) ticker_ = std::jthread{[this](const std::stop_token& stop) { tick(stop); }};
}

void Progress::detail(const std::string& text) const {
    const std::scoped_lock lock{mutex_};
    detail_ = text;
    if (on_terminal_) show();
}

void Progress::table(const std::string& text) const {
    const std::scoped_lock lock{mutex_};
    table_ = text;
    if (on_terminal_) show();
}

void Progress::expect(Duration left) {
    const std::scoped_lock lock{mutex_};
    ends_at_ = Clock::now() + left;
}

void Progress::clear() const {
    const std::scoped_lock lock{mutex_};
    detail_.reset();
    table_.clear();
    if (on_terminal_) std::cerr << erasure();
    rows_shown_ = 0;
}

std::string Progress::erasure() const {
    return rows_shown_ == 0 ? "\r\x1b[K" : fmt::format("\r\x1b[{}A\x1b[J", rows_shown_);
}

void Progress::tick(const std::stop_token& stop) const {
    const Duration period = on_terminal_ ? 1s : 5s;
    std::condition_variable_any never;
    for (std::unique_lock lock{mutex_}; !stop.stop_requested();) {
        if (Clock::now() >= shown_at_ + period && detail_) show();
        never.wait_for(lock, stop, detail_ ? shown_at_ + period - Clock::now() : Duration{period},
                       [] { return false; });
    }
}

void Progress::show() const {
    shown_at_ = Clock::now();
    std::string line = detail_.value_or("").empty() ? stage_ : stage_ + ": " + *detail_;
    if (ends_at_ > shown_at_ + 1s && (on_terminal_ || line != stage_))
        line += fmt::format(" ({:.0f} s left)", seconds(*ends_at_ - shown_at_));
    if (!on_terminal_) {
        std::cerr << printable(line) + '\n';
        return;
    }
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    // A line that wrapped, or one that scrolled away, could not be erased. So the terminal is told to cut
    // them.
    std::string text = erasure() + "\x1b[?7l";
    rows_shown_ = 0;
    for (const std::string_view row : split(table_, "\n")) {
        if (window.ws_row > 0 && rows_shown_ + 2 > window.ws_row) break;
        text += printable(std::string{row}) + '\n';
        ++rows_shown_;
    }
    std::cerr << text + printable(line) + "\x1b[?7h";
}

}  // namespace layerbench
