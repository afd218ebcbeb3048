#include "harness/measure/counts/strace_lines.hpp"

#include <algorithm>

namespace layerbench {

void StraceLines::add(std::string_view piece) {
    while (!piece.empty()) {
        const std::size_t end = std::min(piece.find('\n'), piece.size() - 1) + 1;
        if (!is_told_) is_told_ = count_call(start_.append(piece.substr(0, end)));
        if (piece[end - 1] == '\n') {
            start_.clear();
            is_told_ = false;
        }
        piece.remove_prefix(end);
    }
}

// "1234  name(0x3, ..." begins a call. Signals, exits and resumed calls have no such name.
bool StraceLines::count_call(std::string_view start) {
    start.remove_prefix(std::min(start.find_first_not_of("0123456789 "), start.size()));
    const std::size_t bracket = start.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
    if (bracket == std::string_view::npos) return false;
    if (bracket == 0 || start[bracket] != '(') return true;
    const std::size_t after = start.find_first_of(",) \n", bracket);
    if (after == std::string_view::npos) return false;
    const bool may_be_descriptor = after - bracket <= std::string_view{"(0x3f"}.size();
    const std::string_view key = start.substr(0, may_be_descriptor ? after : bracket);
    auto known = numbers_.find(key);
    if (known == numbers_.end()) {
        known = numbers_.emplace(key, names_.size()).first;
        names_.emplace_back(start.substr(0, bracket));
        totals_.emplace_back();
    }
    ++totals_[known->second].count;
    return true;
}

}  // namespace layerbench
