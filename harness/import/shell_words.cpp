#include "harness/import/shell_words.hpp"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <charconv>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "harness/import/shell_script.hpp"
#include "harness/model/traffic.hpp"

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

/// Of `$(...)` within `$(...)`.
constexpr int deepest_substitution = 20;

/// What the splitters of a script and of its substitutions share.
struct ShellState {
    ShellVariables variables;
    std::vector<ShellCommand> substituted;
};

class WordSplitter {
public:
    WordSplitter(std::string_view script, ShellState& state, std::size_t line = 1, int depth = 0)
        : rest_{script}, state_{state}, line_{line}, depth_{depth} {}

    /// Up to the end, or to the bracket that closes a substitution.
    std::vector<ShellCommand> split() {
        while (!rest_.empty() && !(depth_ > 0 && subshells_ == 0 && is_at_closing_bracket())) {
            if (take_continuation()) continue;
            if (!word_ && rest_.starts_with('#')) {
                skip(rest_.find('\n'));
            } else if (take(" ") || take("\t") || take("\xC2\xA0")) {
                end_word();
            } else if (!take_redirection() && !take_separator()) {
                add_to_word();
            }
        }
        end_command();
        return std::move(commands_);
    }

private:
    /// What the next word is.
    enum class Use { argument, output_file, input_file, here_string, delimiter, delimiter_after_tabs };

    struct HereDocument {
        std::string delimiter;
        bool is_literal;
        bool strips_tabs;
        std::shared_ptr<std::string> text;
    };

    std::string_view skip(std::size_t count) {
        const std::string_view skipped = rest_.substr(0, count);
        line_ += static_cast<std::size_t>(std::ranges::count(skipped, '\n'));
        rest_.remove_prefix(skipped.size());
        return skipped;
    }

    bool take(std::string_view text) { return rest_.starts_with(text) && !skip(text.size()).empty(); }

    /// PowerShell's is a backtick. An editor or a web page leaves spaces after either.
    bool take_continuation() {
        if (rest_[0] != '\\' && rest_[0] != '`') return false;
        const std::size_t end = word_ ? 1 : rest_.find_first_not_of(" \t", 1);
        return end < rest_.size() && rest_[end] == '\n' && !skip(end + 1).empty();
    }

    /// People paste URLs without quotes, with their brackets and ampersands.
    [[nodiscard]] bool is_at_closing_bracket() const {
        return rest_[0] == ')' && std::ranges::count(literal_, '(') <= std::ranges::count(literal_, ')');
    }
    [[nodiscard]] bool is_in_bare_url() const {
        return rest_.size() > 1 && rest_[0] == '&' &&
               std::isalnum(static_cast<unsigned char>(rest_[1])) != 0 && word_ &&
               (*word_ + literal_).find('?') != std::string::npos;
    }

    bool take_separator() {
        const bool is_pipe = rest_.starts_with('|') && !rest_.starts_with("||");
        const bool ends_line = rest_.starts_with('\n');
        if (!word_ && take("(")) {
            ++subshells_;
        } else if (subshells_ > 0 && is_at_closing_bracket()) {
            --subshells_;
            skip(1);
        } else if (!take("```") && !take("||")) {  // The fence of a block of Markdown parts commands too.
            if (std::string_view{"\n;|&"}.find(rest_[0]) == std::string_view::npos || is_in_bare_url())
                return false;
            skip(1);
        }
        end_command();
        if (is_pipe && !commands_.empty()) command_.input = output_of(commands_.back());
        if (ends_line) read_here_documents();
        return true;
    }

    bool take_redirection() {
        if (rest_[0] != '<' && rest_[0] != '>' && !rest_.starts_with("&>")) return false;
        // A prompt ends with one of those signs, and a gap such as <id> lies between two.
        const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\n"));
        const bool is_gap = rest_[0] == '<'
                                ? word.find('>') != std::string::npos && !word.starts_with("<<")
                                : std::ranges::count(literal_, '<') > std::ranges::count(literal_, '>');
        if (command_.words.empty() || is_gap) return false;
        if (word_ && word_->empty() && (literal_ == "1" || literal_ == "2")) word_.reset(), literal_.clear();
        end_word();
        use_ = take("<<<")   ? Use::here_string
               : take("<<-") ? Use::delimiter_after_tabs
               : take("<<")  ? Use::delimiter
               : take("<")   ? Use::input_file
                             : Use::output_file;
        if (use_ == Use::output_file) skip(rest_.find_first_not_of("&>"));
        return true;
    }

    void end_word() {
        if (!word_) return;
        std::string word = *std::exchange(word_, std::nullopt) + as_literal(std::exchange(literal_, {}));
        const bool was_quoted = std::exchange(is_quoted_, false);
        switch (const Use use = std::exchange(use_, Use::argument)) {
            case Use::argument: return command_.words.push_back(std::move(word));
            case Use::output_file: return;
            case Use::input_file: command_.input = {.file = word}; return;
            case Use::here_string: command_.input = {std::make_shared<std::string>(word + "\n")}; return;
            default:
                command_.input = {std::make_shared<std::string>()};
                here_documents_.push_back(
                    {word, was_quoted, use == Use::delimiter_after_tabs, command_.input.text});
        }
    }

    void end_command() {
        end_word();
        use_ = Use::argument;
        if (command_.words.empty()) return;
        state_.variables.run(command_);
        commands_.push_back(std::exchange(command_, {}));
    }

    void read_here_documents() {
        for (const HereDocument& document : std::exchange(here_documents_, {})) {
            const std::size_t first_line = line_;
            std::string text;
            while (!rest_.empty()) {
                if (document.strips_tabs) skip(rest_.find_first_not_of('\t'));
                const std::string_view line = skip(rest_.find('\n'));
                take("\n");
                if (trimmed(line) == document.delimiter) break;
                text.append(line).append("\n");
            }
            *document.text = document.is_literal
                                 ? as_literal(text)
                                 : WordSplitter{text, state_, first_line, depth_ + 1}.expanded();
        }
    }

    /// All of its text, as a here-document's is.
    std::string expanded() {
        word_.emplace();
        while (!rest_.empty()) add_expanding("\\$`");
        return *word_ + as_literal(literal_);
    }

    void add_to_word() {
        if (command_.words.empty() && !word_) command_.line = line_;
        if (const auto value = take_expansion()) return add_unquoted(*value);
        if (!word_) word_.emplace();
        if (take("$'")) {
            while (!rest_.empty() && !rest_.starts_with('\''))
                rest_.starts_with('\\') ? add_c_escape() : void(literal_ += skip(1));
            close("'");
        } else if (take("'")) {
            literal_ += skip(rest_.find('\''));
            close("'");
        } else if (take("\"")) {
            while (!rest_.empty() && !rest_.starts_with('"')) add_expanding("\"\\$`");
            close("\"");
        } else {
            is_quoted_ = take("\\") || is_quoted_;
            literal_ += skip(1);
        }
    }

    void close(std::string_view quote) {
        is_quoted_ = true;
        command_.is_cut_short = !take(quote);
    }

    void add_value(std::string_view value) {
        if (!word_) word_.emplace();
        word_->append(as_literal(std::exchange(literal_, {}))).append(value);
    }

    /// Outside quotes, a value's spaces part words.
    void add_unquoted(std::string_view value) {
        if (word_ && is_assignment(*word_ + literal_)) return add_value(value);
        for (const char& c : value) c == ' ' || c == '\t' || c == '\n' ? end_word() : add_value({&c, 1});
    }

    /// A backslash escapes only what is in `escapable`.
    void add_expanding(std::string_view escapable) {
        if (take("\\\n")) return;
        if (const auto value = take_expansion()) return add_value(*value);
        if (rest_.size() > 1 && rest_[0] == '\\' && escapable.find(rest_[1]) != std::string_view::npos)
            skip(1);
        literal_ += skip(1);
    }

    std::optional<std::string> take_expansion() {
        if (depth_ >= deepest_substitution || (rest_[0] != '$' && rest_[0] != '`')) return std::nullopt;
        if (take("$(")) return take_substitution(rest_.size());
        if (const std::size_t end = rest_.find_first_of("`\n", 1); rest_[0] == '`') {
            if (end == std::string_view::npos || rest_[end] != '`') return std::nullopt;
            skip(1);
            return take_substitution(end - 1);
        }
        const bool has_braces = rest_.starts_with("${");
        const std::string_view after = rest_.substr(has_braces ? 2 : 1);
        const std::string name{after.begin(), std::ranges::find_if(after, [](unsigned char c) {
                                   return std::isalnum(c) == 0 && c != '_';
                               })};
        const std::size_t end = has_braces ? after.find_first_of("}\n") : name.size();
        if (name.empty() || end == std::string_view::npos) return std::nullopt;
        const std::string_view change = after.substr(name.size(), end - name.size());
        std::optional<std::string> fallback;
        if (change.starts_with(":-") || change.starts_with(":="))
            fallback = WordSplitter{change.substr(2), state_, line_, depth_ + 1}.expanded();
        const std::string_view source = skip(end + (has_braces ? 3 : 1));
        if (!change.empty() && !fallback && !change.starts_with(":?"))
            return state_.variables.substitute({}, source);
        return state_.variables.value_of(name, fallback);
    }

    /// The commands lie within `length`, and one more character closes them.
    std::string take_substitution(std::size_t length) {
        WordSplitter inner{rest_.substr(0, length), state_, line_, depth_ + 1};
        const std::vector<ShellCommand> commands = inner.split();
        state_.substituted.insert(state_.substituted.end(), commands.begin(), commands.end());
        return state_.variables.substitute(commands, skip(length - inner.rest_.size() + 1));
    }

    unsigned take_number(std::size_t digits, int base) {
        unsigned code = 0;
        const std::string_view text = rest_.substr(0, digits);
        skip(std::from_chars(text.begin(), text.end(), code, base).ptr - text.begin());
        return code;
    }

    void add_c_escape() {
        // Browsers write a character beyond the first 65,536 as a pair.
        std::u16string units;
        while (take("\\u")) units += static_cast<char16_t>(take_number(4, 16));
        literal_ += boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
        if (!units.empty() || !take("\\")) return;
        if (take("x")) return literal_.push_back(static_cast<char>(take_number(2, 16)));
        if (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '7')
            return literal_.push_back(static_cast<char>(take_number(3, 8)));
        literal_ += take("n") ? "\n" : take("r") ? "\r" : take("t") ? "\t" : skip(1);
    }

    std::string_view rest_;
    ShellState& state_;
    std::size_t line_;
    int depth_;
    int subshells_ = 0;
    std::optional<std::string> word_;  ///< So far, but for `literal_`.
    std::string literal_;
    bool is_quoted_ = false;
    Use use_ = Use::argument;
    std::vector<HereDocument> here_documents_;  ///< Those that start on the next line.
    ShellCommand command_;
    std::vector<ShellCommand> commands_;
};

}  // namespace

std::vector<ShellCommand> shell_commands(std::string_view script) {
    std::string text = replace_all(replace_all(script, "\r\n", "\n"), "\r", "\n");
    if (text.find(" ^\n") != std::string::npos || text.find("curl ^\"") != std::string::npos ||
        text.find("curl.exe ^\"") != std::string::npos)
        text = from_cmd(text);
    ShellState state;
    std::vector<ShellCommand> commands = WordSplitter{text, state}.split();
    commands.insert(commands.end(), state.substituted.begin(), state.substituted.end());
    return commands;
}

}  // namespace layerbench
