#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/analysis/counts/timeline.hpp"

namespace layerbench {

/// Counts the calls in the log of `strace -f -e raw=all`. A source is a syscall on one descriptor, since a
/// write to a log and one to a client have different causes.
class StraceLines {
public:
    /// The log may come in pieces of any size. A call counts as soon as its first argument is there.
    void add(std::string_view piece);

    [[nodiscard]] const SourceTotals& totals() const { return totals_; }
    [[nodiscard]] const std::string& name_of(std::size_t source) const { return names_.at(source); }

private:
    /// Returns whether the start of a line was enough to tell what it is.
    bool count_call(std::string_view start);

    std::string start_;     ///< Of the current line, until it is told.
    bool is_told_ = false;  ///< The rest of the line is skipped.
    std::map<std::string, std::size_t, std::less<>> numbers_;
    std::vector<std::string> names_;
    SourceTotals totals_;
};

}  // namespace layerbench
