#include "harness/model/placeholders.hpp"

#include "base/text.hpp"

namespace layerbench {
namespace {

const Placeholders::value_type* placeholder_at(std::string_view text, std::size_t at,
                                               const Placeholders& values) {
    if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
    const std::size_t end = text.find_first_of("{}", at + 1);
    if (end == std::string_view::npos || text[end] != '}') return nullptr;
    const auto found = values.find(text.substr(at + 1, end - at - 1));
    return found == values.end() ? nullptr : &*found;
}

/// `open_quote` is the quote character that the value stands inside, or zero.
std::string quote_within(char open_quote, const std::string& value) {
    std::string word = shell_quote(value);
    return open_quote == 0 || word == value ? word : open_quote + word + open_quote;
}

std::string fill(std::string_view text, const Placeholders& values, bool for_shell) {
    std::string filled;
    char open_quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (const auto* found = placeholder_at(text, at, values)) {
            filled += for_shell ? quote_within(open_quote, found->second) : found->second;
            at += found->first.size() + 1;
            continue;
        }
        const char c = text[at];
        filled += c;
        if (for_shell && c == '\\' && open_quote != '\'' && at + 1 < text.size()) {
            filled += text[++at];
        } else if (c == open_quote) {
            open_quote = 0;
        } else if (open_quote == 0 && (c == '\'' || c == '"')) {
            open_quote = c;
        }
    }
    return filled;
}

}  // namespace

std::string fill_text(std::string_view text, const Placeholders& values) {
    return fill(text, values, false);
}

std::string fill_command(std::string_view command, const Placeholders& values) {
    return fill(command, values, true);
}

}  // namespace layerbench
