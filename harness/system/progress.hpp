#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/time.hpp"

namespace layerbench {

/// What is going on, on standard error: one line that rewrites itself on a terminal, and elsewhere a line for
/// each stage and for each five seconds. A thread keeps it going while a server keeps the caller waiting.
class Progress {
public:
    Progress();
    Progress(Progress&&) = delete;
    ~Progress() { clear(); }

    /// What later stages are part of, such as a profile. Empty for nothing.
    void set_scope(std::string scope) { scope_ = std::move(scope); }

    void stage(const std::string& name);
    void detail(const std::string& text) const;

    /// On a terminal, lines to stand above that one until the next call, or `clear`.
    void table(const std::string& text) const;
    [[nodiscard]] bool is_on_terminal() const { return on_terminal_; }

    /// Sets the time left that is shown from now on.
    void expect(Duration left);

    /// Shows nothing until the next stage or detail.
    void clear() const;

private:
    void tick(const std::stop_token& stop) const;
    void show() const;
    [[nodiscard]] std::string erasure() const;

    bool on_terminal_;
    std::string scope_;

    mutable std::mutex mutex_;  ///< Guards what follows.
    std::string stage_;
    mutable std::optional<std::string> detail_;  ///< Absent while cleared.
    mutable std::string table_;
    mutable std::size_t rows_shown_ = 0;  ///< Of the table.
    mutable Clock::time_point shown_at_;
    std::optional<Clock::time_point> ends_at_;

    std::jthread ticker_;
};

}  // namespace layerbench
