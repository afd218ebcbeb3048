#include "harness/model/fields.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "harness/model/multipart.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

constexpr std::size_t absent = std::string_view::npos;

/// A name's sense lies in its end.
std::string field_name(std::string_view name) {
    constexpr std::size_t longest = 100;
    return std::string{name.substr(name.size() - std::min(name.size(), longest))};
}

bool is_among(std::string_view set, char c) {
    return set.find(c) != absent;
}

/// Most segments and names in a log are, and none of those can be a secret.
bool is_short_word(std::string_view text) {
    return text.size() < 12 &&
           std::ranges::all_of(text, [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; });
}

void add_pairs(std::string_view pairs, std::vector<Field>& fields) {
    for (const std::string_view pair : split(pairs, "&")) {
        const std::size_t equals = pair.find('=');
        const std::string_view name = pair.substr(0, equals);
        if (!is_short_word(name)) fields.push_back({{}, name, loadgen::Encoding::url_part});
        if (equals == absent) continue;
        fields.push_back({field_name(loadgen::percent_decoded(name).value_or(std::string{name})),
                          pair.substr(equals + 1), loadgen::Encoding::url_part});
    }
}

/// Reads words, quoted strings and brackets, and takes what precedes a colon or an equals sign for a name.
class LooseReader {
public:
    LooseReader(std::string_view text, std::vector<Field>& fields) : rest_{text}, fields_{fields} {}

    void read() && {
        while (!rest_.empty()) {
            const char next = rest_.front();
            if (is_among("{[(", next)) {
                open(next);
            } else if (is_among("}])", next)) {
                close();
            } else if (rest_.starts_with(block_quote) && rest_.find(block_quote, 3) != absent) {
                const std::size_t end = rest_.find(block_quote, 3);
                add(take(end + 3).substr(3, end - 3), loadgen::Encoding::none, true);
            } else if (const std::size_t length = string_length(); length > 0) {
                add(take(length).substr(1, length - 2),
                    next == '"' ? loadgen::Encoding::json_string : loadgen::Encoding::none, true);
            } else if (const std::size_t word = word_length(); word > 0) {
                add(take(word), loadgen::Encoding::none, false);
            } else {
                if (is_among(",;&", next) || (next == '\n' && brackets_.empty())) name_ = {};
                take(next == '\\' ? 2 : 1);
            }
        }
    }

private:
    static constexpr std::string_view block_quote = R"(""")";

    struct Bracket {
        char opener;
        std::string_view name;
        bool is_secret;  ///< Then so is all that it holds.
        std::size_t group;
        std::size_t first_field;
    };

    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    /// With its quotes. Zero if none starts here.
    [[nodiscard]] std::size_t string_length() const {
        if (!is_among("\"'", rest_.front())) return 0;
        for (std::size_t at = 1; at < rest_.size(); at += rest_[at] == '\\' ? 2 : 1) {
            if (rest_[at] == rest_.front()) return at + 1;
        }
        return 0;
    }

    [[nodiscard]] std::size_t word_length() const {
        std::string_view ends = " \t\r\n\"\\<>{}[](),;:=&";
        std::size_t at = 0;
        while (at < rest_.size() && !(at == 0 && rest_[0] == '\'')) {
            const std::string_view ahead = rest_.substr(at);
            if (at > 0 && ahead.starts_with("://")) ends = " \t\r\n\"'\\<>";
            if (ahead.starts_with("${")) {
                at += std::min(ahead.find_first_of("} \"\n"), ahead.size() - 1) + 1;
            } else if (!is_among(ends, ahead[0]) || is_gap_in_number(at)) {
                ++at;
            } else {
                break;
            }
        }
        // A full stop ends the sentence.
        return rest_.substr(0, at).find_last_not_of(".!?'") + 1;
    }

    /// As in 4242 4242 4242 4242.
    [[nodiscard]] bool is_gap_in_number(std::size_t at) const {
        constexpr std::size_t group = 4;
        if (rest_[at] != ' ' || at % (group + 1) != group || at > 3 * (group + 1)) return false;
        const std::string_view so_far = rest_.substr(0, at + 1 + group);
        return so_far.size() == at + 1 + group && so_far.find_first_not_of("0123456789 ") == absent;
    }

    /// The name for a value that starts here.
    [[nodiscard]] std::string_view owner() const {
        if (brackets_.empty()) return name_;
        const Bracket& around = brackets_.back();
        if (name_.empty()) return around.opener == '[' || around.is_secret ? around.name : name_;
        if (!around.is_secret) return name_;
        const NameSense own = sense_of(name_);
        return own == NameSense::secret || own == NameSense::describing ? name_ : around.name;
    }

    [[nodiscard]] std::size_t group() const { return brackets_.empty() ? 0 : brackets_.back().group; }

    void open(char opener) {
        const std::string_view name = owner();
        brackets_.push_back({opener, name, sense_of(name) == NameSense::secret,
                             opener == '[' ? group() : ++groups_, fields_.size()});
        name_ = {};
        take(1);
    }

    void close() {
        name_ = {};
        take(1);
        if (brackets_.empty()) return;
        const Bracket closed = brackets_.back();
        brackets_.pop_back();
        // A list of pairs: [["name", "value"], ...].
        if (closed.opener == '[' && !brackets_.empty() && brackets_.back().opener == '[' &&
            !closed.is_secret && fields_.size() == closed.first_field + 2 &&
            sense_of(fields_[closed.first_field].text) == NameSense::secret)
            fields_.back().name = field_name(fields_[closed.first_field].text);
    }

    void add(std::string_view token, loadgen::Encoding encoding, bool is_quoted) {
        const std::size_t mark = rest_.find_first_not_of(" \t\r\n");
        if (mark != absent && is_among(":=", rest_[mark])) {
            fields_.push_back({{}, token, encoding});
            return start_value(token, mark);
        }
        // Between brackets, a bare word is a type or a variable, as in GraphQL.
        const bool is_value = is_quoted || brackets_.empty() || is_assigned_ ||
                              token.find_first_not_of("-+.0123456789") == absent;
        fields_.push_back({is_value ? field_name(owner()) : "", token, encoding, FieldPlace::field, group()});
        name_ = {};
        is_assigned_ = false;
    }

    void start_value(std::string_view name, std::size_t mark) {
        name_ = name;
        is_assigned_ = rest_[mark] == '=';
        take(rest_.find_first_not_of(":=> \t", mark));
        if (rest_.empty() || is_among("\"'{[(", rest_.front()) || !(is_assigned_ || brackets_.empty()) ||
            sense_of(name) != NameSense::secret)
            return;
        // An unquoted password may hold any sign.
        const char* ends = !is_assigned_ ? "\r\n" : brackets_.empty() ? " \t\r\n;&" : " \t\r\n;&,)]";
        fields_.push_back({field_name(std::exchange(name_, {})), take(rest_.find_first_of(ends))});
    }

    std::string_view rest_;
    std::vector<Field>& fields_;
    std::vector<Bracket> brackets_;
    std::size_t groups_ = 0;
    std::string_view name_;
    bool is_assigned_ = false;  ///< The name was followed by an equals sign.
};

void add_xml(std::string_view xml, std::vector<Field>& fields) {
    constexpr std::string_view literal_start = "<![CDATA[";
    std::string element;
    while (!xml.empty()) {
        std::size_t used = std::min(xml.find('<'), xml.size());
        if (used > 0) {
            if (const std::string_view text = trimmed(xml.substr(0, used)); !text.empty())
                fields.push_back({element, text, loadgen::Encoding::xml});
        } else if (xml.starts_with(literal_start)) {
            used = std::min(xml.find("]]>"), xml.size());
            fields.push_back({element, xml.substr(0, used).substr(literal_start.size())});
            used += 3;
        } else {
            const std::string_view tag = xml.substr(0, xml.find('>')).substr(1);
            used = tag.size() + 2;
            const std::string_view name = tag.substr(0, tag.find_first_of(" \t\r\n/"));
            // XML-RPC puts a type within each value.
            if (name != "string") element = field_name(name.substr(name.rfind(':') + 1));
            const std::size_t first = fields.size();
            LooseReader{tag.substr(name.size()), fields}.read();
            for (std::size_t at = first; at < fields.size(); ++at) {
                if (fields[at].name == "name" && sense_of(element) != NameSense::secret)
                    element = field_name(fields[at].text);
            }
        }
        xml.remove_prefix(std::min(used, xml.size()));
    }
}

std::string last_word_of(const Field& field) {
    const std::string upper = field.place == FieldPlace::path ? "" : environment_name(field.name);
    return upper.substr(upper.rfind('_') + 1);
}

/// A field called `value` takes the name that the one before it in its group gives, or else one after it.
std::vector<Field> with_pairs_named(std::vector<Field> fields) {
    const auto is_value = [](const Field& field) { return last_word_of(field).starts_with("VAL"); };
    if (fields.size() < 2 || std::ranges::none_of(fields, is_value)) return fields;
    std::map<std::size_t, std::vector<std::size_t>> labels;
    for (std::size_t at = 0; at < fields.size(); ++at) {
        const std::string word = last_word_of(fields[at]);
        if (word == "NAME" || word == "KEY" || word == "FIELD" || word == "PATH" || word == "HEADER")
            labels[fields[at].group].push_back(at);
    }
    for (std::size_t at = 0; at < fields.size(); ++at) {
        const std::vector<std::size_t>& own = labels[fields[at].group];
        if (own.empty() || !is_value(fields[at]) || sense_of(fields[at].name) == NameSense::secret) continue;
        const auto after = std::ranges::lower_bound(own, at);
        Field& label = fields[after == own.begin() ? *after : *std::prev(after)];
        if (sense_of(label.text) == NameSense::none) continue;
        fields[at].name = field_name(label.text);
        if (sense_of(label.name) != NameSense::secret) label.name = "name";
    }
    return fields;
}

bool looks_like_url(std::string_view text) {
    const std::string_view start = text.substr(0, text.find_first_of("=\"{<"));
    const std::size_t mark = start.find_first_of("/?");
    return mark != absent && (mark < start.find(':') || !loadgen::UrlParts{text}.origin.empty());
}

bool looks_like_form(std::string_view text) {
    const std::size_t mark = text.find_first_of("= \t\"{<:(;,");
    return mark != absent && mark > 0 && text[mark] == '=' && !text.starts_with('[') &&
           text.find('\n') == absent && !text.substr(mark + 1).starts_with('"');
}

}  // namespace

std::vector<Field> fields_of_url(std::string_view url) {
    std::vector<Field> fields;
    if (const std::string_view password = password_in_url(url); !password.empty()) {
        fields.push_back({"url_password", password, loadgen::Encoding::url_part});
        url.remove_prefix(password.end() - url.begin());
    }
    const loadgen::UrlParts parts{url};
    if (const std::size_t at = parts.origin.rfind('@'); at != absent && at > parts.origin.find("//")) {
        fields.push_back({{},
                          parts.origin.substr(0, at).substr(parts.origin.find("//") + 2),
                          loadgen::Encoding::url_part});
    }
    const std::string_view path = parts.target.substr(0, parts.target.find('?'));
    for (const std::string_view segment : split(path, "/")) {
        if (is_short_word(segment)) continue;
        if (segment.starts_with('@') && segment.begin() == url.begin())
            continue;  // The host after a password.
        fields.push_back({field_name({path.begin(), segment.begin()}), segment, loadgen::Encoding::url_part,
                          FieldPlace::path});
    }
    add_pairs(parts.target.substr(std::min(parts.target.size(), path.size() + 1)), fields);
    add_pairs(parts.fragment, fields);
    return with_pairs_named(std::move(fields));
}

std::vector<Field> fields_of(std::string_view text) {
    text = trimmed(text);
    std::vector<Field> fields;
    const bool is_one_word = text.find_first_of(" \t\n") == absent;
    if (is_one_word && looks_like_url(text)) return fields_of_url(text);
    if (const std::vector<FormPartView> parts = parts_of_form(text); !parts.empty()) {
        for (const FormPartView& part : parts) fields.push_back({field_name(part.name), part.content});
    } else if (text.starts_with('<')) {
        add_xml(text, fields);
    } else if (looks_like_form(text)) {
        add_pairs(text, fields);
    } else if (is_one_word && text.find('%') != absent && text.find('"') == absent &&
               loadgen::percent_decoded(text)) {
        fields.push_back({{}, text, loadgen::Encoding::url_part});
    } else {
        LooseReader{text, fields}.read();
    }
    return with_pairs_named(std::move(fields));
}

}  // namespace layerbench
