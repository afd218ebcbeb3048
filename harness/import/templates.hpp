#pragma once

#include <map>
#include <string>
#include <string_view>

namespace layerbench {

/// The `{{name}}`s of .http files and Postman collections.
class Templates {
public:
    void set(const std::string& name, std::string value) { values_[name] = std::move(value); }

    /// As a profile would have it. A name with a secret, or with no value, is taken from the environment.
    [[nodiscard]] std::string text(std::string_view written) const { return filled(written, false, 0); }

    /// The same, but a name with no value is a gap for the user to fill.
    [[nodiscard]] std::string url(std::string_view written) const;

private:
    [[nodiscard]] std::string filled(std::string_view written, bool in_url, int depth) const;

    std::map<std::string, std::string, std::less<>> values_;
};

/// A field of a form or a query, whose placeholders stay as they are.
std::string encoded_around_placeholders(std::string_view text);

}  // namespace layerbench
