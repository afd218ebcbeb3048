#include "harness/import/shell_words.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "harness/import/seen_request.hpp"

namespace layerbench {
namespace {

/// cmd takes the carets away, and the program then splits at spaces outside double quotes. Only \" is
/// special.
std::string from_cmd(std::string_view script) {
    std::string plain;
    for (std::size_t at = 0; at < script.size(); ++at) {
        if (script[at] == '^' && ++at < script.size() && script[at] == '\n') {
            // The line goes on. A second line feed is one that belongs to the text.
            plain += script.substr(at + 1).starts_with('\n') ? script.substr(++at, 1) : "\\\n";
        } else if (at < script.size()) {
            plain += script[at] == '$' || script[at] == '`' ? std::string{'\\', script[at]}
                                                            : std::string{script[at]};
        }
    }
    return plain;
}

void append_utf8(unsigned code, std::string& out) {
    if (code >= 0x800) out += static_cast<char>(0xE0 | code >> 12);
    if (code >= 0x80) out += static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6);
    out += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
}

class WordSplitter {
public:
    explicit WordSplitter(std::string_view script) : rest_{script} {}

    std::vector<ShellCommand> split() && {
        while (!rest_.empty()) {
            if (take("\\\n") || take("`\n")) continue;
            if (!word_ && rest_.starts_with('#')) {
                skip(rest_.find('\n'));
            } else if (take(" ") || take("\t") || take("\xC2\xA0")) {
                end_word();
            } else if (std::string_view{"\n;|&"}.find(rest_[0]) != std::string_view::npos &&
                       !is_in_bare_url()) {
                end_word();
                if (!command_.words.empty()) commands_.push_back(std::exchange(command_, {}));
                skip(1);
            } else {
                add_to_word();
            }
        }
        end_word();
        if (!command_.words.empty()) commands_.push_back(command_);
        return std::move(commands_);
    }

private:
    /// People paste a query without quotes.
    [[nodiscard]] bool is_in_bare_url() const {
        return rest_.size() > 1 && rest_[0] == '&' &&
               std::isalnum(static_cast<unsigned char>(rest_[1])) != 0 && word_ &&
               literal_.find('?') != std::string::npos;
    }

    std::string_view skip(std::size_t count) {
        const std::string_view skipped = rest_.substr(0, count);
        line_ += static_cast<std::size_t>(std::ranges::count(skipped, '\n'));
        rest_.remove_prefix(skipped.size());
        return skipped;
    }

    bool take(std::string_view text) { return rest_.starts_with(text) && !skip(text.size()).empty(); }

    void end_word() {
        if (word_)
            command_.words.push_back(*std::exchange(word_, std::nullopt) +
                                     as_literal(std::exchange(literal_, {})));
    }

    void add_to_word() {
        if (command_.words.empty() && !word_) command_.line = line_;
        if (!word_) word_.emplace();
        if (take("$'")) {
            while (!rest_.empty() && !rest_.starts_with('\''))
                take("\\") ? add_c_escape() : void(literal_ += skip(1));
            close("'");
        } else if (take("'")) {
            literal_ += skip(rest_.find('\''));
            close("'");
        } else if (take("\"")) {
            while (!rest_.empty() && !rest_.starts_with('"')) add_between_double_quotes();
            close("\"");
        } else if (take("\\") || !add_variable()) {
            literal_ += skip(1);
        }
    }

    void close(std::string_view quote) { command_.is_cut_short = !take(quote); }

    void add_between_double_quotes() {
        if (take("\\\n") || add_variable()) return;
        if (rest_.size() > 1 && rest_[0] == '\\' &&
            std::string_view{"\"\\$`"}.find(rest_[1]) != std::string_view::npos)
            skip(1);
        literal_ += skip(1);
    }

    bool add_variable() {
        if (!rest_.starts_with('$')) return false;
        const bool has_braces = rest_.starts_with("${");
        const std::string_view after = rest_.substr(has_braces ? 2 : 1);
        const std::string_view name{after.begin(), std::ranges::find_if(after, [](unsigned char c) {
                                        return std::isalnum(c) == 0 && c != '_';
                                    })};
        if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
            (has_braces && !after.substr(name.size()).starts_with('}')))
            return false;
        *word_ += as_literal(std::exchange(literal_, {})) + "${" + std::string{name} + "}";
        skip(name.size() + (has_braces ? 3 : 1));
        return true;
    }

    void add_c_escape() {
        const auto number = [&](std::size_t digits, int base) {
            unsigned code = 0;
            skip(
                std::from_chars(rest_.data(), rest_.data() + std::min(digits, rest_.size()), code, base).ptr -
                rest_.data());
            return code;
        };
        if (take("u")) return append_utf8(number(4, 16), literal_);
        if (take("x")) return literal_.push_back(static_cast<char>(number(2, 16)));
        if (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '7')
            return literal_.push_back(static_cast<char>(number(3, 8)));
        literal_ += take("n") ? "\n" : take("r") ? "\r" : take("t") ? "\t" : skip(1);
    }

    std::string_view rest_;
    std::size_t line_ = 1;
    std::optional<std::string> word_;  ///< So far, but for `literal_`.
    std::string literal_;
    ShellCommand command_;
    std::vector<ShellCommand> commands_;
};

}  // namespace

std::vector<ShellCommand> shell_commands(std::string_view script) {
    std::string text = replace_all(replace_all(script, "\r\n", "\n"), "\r", "\n");
    // An editor or a web page leaves spaces after the backslash that continues a line.
    for (std::size_t at = text.find(" \\ "); at != std::string::npos; at = text.find(" \\ ", at + 2)) {
        const std::size_t end = text.find_first_not_of(" \t", at + 2);
        if (end != std::string::npos && text[end] == '\n') text.erase(at + 2, end - at - 2);
    }
    const bool is_for_cmd = text.find(" ^\n") != std::string::npos ||
                            text.find("curl ^\"") != std::string::npos ||
                            text.find("curl.exe ^\"") != std::string::npos;
    return WordSplitter{is_for_cmd ? text = from_cmd(text) : text}.split();
}

}  // namespace layerbench
