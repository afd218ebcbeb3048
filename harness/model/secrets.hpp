#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

/// The values that `${NAME}` took from the environment, and those that a login gave, so that they can be kept
/// out of output.
class Secrets {
public:
    /// Refuses a name that is not set.
    const std::string& look_up(const std::string& name);

    /// Each `${NAME}` that a command has, and that is set. A short value would hide too much else.
    void add_named_in(std::string_view command);

    /// What a login captured, and its cookies. A short one, such as a user's number, would hide too much
    /// else.
    void add_captured(const std::vector<std::string>& values);

    /// `text` with each value turned back into its `${NAME}`, or into stars if it has none. That goes for its
    /// URL, JSON, HTML and base64 forms too, and for the start of any of those.
    [[nodiscard]] std::string redact(std::string_view text) const;
    /// The same for a text that may have been cut short in mid-value.
    [[nodiscard]] std::string redact_cut(std::string_view text) const;

private:
    std::map<std::string, std::string> values_;
    std::set<std::string> captured_;
};

}  // namespace layerbench
