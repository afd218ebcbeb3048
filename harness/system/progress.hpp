#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"

namespace layerbench {

/// What is going on, on standard error: one line that rewrites itself on a terminal, and a line
/// per stage elsewhere.
class Progress {
public:
    Progress();
    Progress(Progress&&) = delete;
    ~Progress() { clear(); }

    /// What later stages are part of, such as a profile. Empty for nothing.
    void set_scope(std::string scope) { scope_ = std::move(scope); }

    void stage(const std::string& name);
    void detail(const std::string& text) const;

    /// Sets the time left that is shown from now on.
    void expect(Duration left) { ends_at_ = Clock::now() + left; }

    void clear() const;

private:
    bool on_terminal_;
    std::string scope_;
    std::string stage_;
    std::optional<Clock::time_point> ends_at_;
};

}  // namespace layerbench
