#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

/// The values that `${NAME}` took from the environment, those that a login gave, the credentials in headers
/// and the values in variables' files, so that they can be kept out of output.
class Secrets {
public:
    /// Refuses a name that is not set.
    const std::string& look_up(const std::string& name);

    /// Each `${NAME}` that a command has, and that is set. A short value would hide too much else.
    void add_named_in(std::string_view command);

    /// What a login captured, and its cookies. A short one, such as a user's number, would hide too much
    /// else.
    void add_captured(const std::vector<std::string>& values);

    /// What looks like a credential in a header that a profile spells out.
    void add_header(const std::string& name, const std::string& value);

    using Cells = std::shared_ptr<const std::vector<std::string>>;
    void add_file(const Cells& cells);

    /// `text` with each value turned back into its `${NAME}`, or into stars if it has none. That goes for its
    /// URL, JSON, HTML and base64 forms too, and for the start of any of those. The files' values stay, since
    /// replies that are compared may differ in nothing else.
    [[nodiscard]] std::string redact(std::string_view text) const;
    /// The same, with stars for the files' values too. This is for whatever is shown or saved.
    [[nodiscard]] std::string quote(std::string_view text) const;
    /// As `quote`, for a text that may have been cut short in mid-value.
    [[nodiscard]] std::string redact_cut(std::string_view text) const;

private:
    std::map<std::string, std::string> values_;
    std::set<std::string> captured_;
    /// The values that are long enough to hide. A file may be large, so they are sorted only when first
    /// needed.
    std::map<Cells, std::shared_ptr<std::optional<std::vector<std::string_view>>>> files_;
};

}  // namespace layerbench
