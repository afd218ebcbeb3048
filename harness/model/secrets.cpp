#include "harness/model/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/nowide/utf/convert.hpp>
#include <charconv>
#include <optional>
#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/base64.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/hiding.hpp"
#include "loadgen/encoding.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

constexpr std::size_t shortest_hidden = 6;

/// So many characters from the start of a value give it away, though it was cut short.
constexpr std::size_t telling_start = 8;

/// Likewise from further in, within its last `longest_part`.
constexpr std::size_t telling_part = 12;
constexpr std::size_t longest_part = 256;

/// How a value reads inside a longer text in base64, at each of the three places where it may begin.
std::vector<std::string> base64_forms(const std::string& value) {
    std::vector<std::string> forms;
    for (std::size_t before = 0; before < 3 && value.size() >= shortest_hidden; ++before) {
        const std::string bytes = std::string(before, ' ') + value;
        // The digits at both ends hold bits of its neighbours.
        const std::string text =
            base64_encoded(bytes).substr(0, bytes.size() * 8 / 6).substr((before * 8 + 5) / 6);
        forms.insert(forms.end(), {text, replace_all(replace_all(text, "+", "-"), "/", "_")});
    }
    return forms;
}

/// The ways in which a value may have been sent, and so may come back.
std::vector<std::string> forms_of(const std::string& value) {
    using loadgen::Encoding;
    std::vector<std::string> forms = base64_forms(value);
    forms.insert(forms.end(), {value, encoded(value, Encoding::url_text), encoded(value, Encoding::url_part),
                               replace_all(value, " ", "+"), encoded(value, Encoding::json_string),
                               std::string{trimmed(value)}});
    // "Bearer abc" is logged as "abc".
    if (const std::size_t blank = value.rfind(' ');
        blank != std::string::npos && value.size() - blank > telling_start)
        std::ranges::move(forms_of(value.substr(blank + 1)), std::back_inserter(forms));
    std::erase(forms, "");
    return forms;
}

struct Hidden {
    std::string form;
    std::string stand_in;
    std::size_t least_length;
};

/// How much of a value's start it shares with what is no secret: a path's all, and a URL's up to its path.
std::size_t common_start_of(const std::string& value) {
    if (const std::string_view origin = loadgen::UrlParts{value}.origin; !origin.empty())
        return origin.size();
    const std::size_t after_word = value.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1);
    const bool is_path =
        value.starts_with('/') && (after_word == std::string::npos || value[after_word] == '/');
    return is_path ? value.size() : 0;
}

void add_hidden(const std::string& value, const std::string& stand_in, std::vector<Hidden>& all) {
    const std::size_t common = common_start_of(value);
    for (const std::string& form : forms_of(value))
        all.push_back(
            {form, stand_in, std::min(form.size(), common * form.size() / value.size() + telling_start)});
    if (const std::string_view password = password_in_url(value); password.size() >= shortest_hidden)
        add_hidden(std::string{password}, stand_in, all);
}

/// A log may keep only a token's end, or its middle.
void add_inner_parts(const std::string& value, const std::string& stand_in, std::vector<Hidden>& all) {
    if (common_start_of(value) > 0) return;
    for (std::size_t length = telling_part; length < std::min(value.size(), longest_part); ++length)
        all.push_back({value.substr(value.size() - length), stand_in, telling_part});
}

struct Escape {
    std::string bytes;
    std::size_t length;
};

/// The escape of a URL, of JSON or of HTML that `text` starts with. Encoders differ in which characters they
/// escape.
std::optional<Escape> escape_in(std::string_view text) {
    if (text.starts_with("\\/") || text.starts_with("\\\"") || text.starts_with("\\\\"))
        return Escape{{text[1]}, 2};
    static const std::map<std::string_view, char> entities{{"&amp;", '&'}, {"&quot;", '"'}, {"&lt;", '<'},
                                                           {"&gt;", '>'},  {"&#39;", '\''}, {"&#x27;", '\''},
                                                           {"&#x2F;", '/'}};
    if (text.starts_with('&')) {
        const auto entity = entities.find(text.substr(0, text.substr(0, 6).find(';') + 1));
        if (entity != entities.end()) return Escape{{entity->second}, entity->first.size()};
    }
    const bool is_byte = text.starts_with('%');
    const std::size_t length = is_byte ? 3 : 6;
    if ((!is_byte && !text.starts_with("\\u")) || text.size() < length) return std::nullopt;
    unsigned code = 0;
    const char* end = text.data() + length;
    if (std::from_chars(text.data() + (is_byte ? 1 : 2), end, code, 16).ptr != end) return std::nullopt;
    if (is_byte) return Escape{{static_cast<char>(code)}, length};
    const char32_t point = code;
    return Escape{boost::nowide::utf::convert_string<char>(&point, &point + 1), length};
}

/// How much of `text` spells enough of the form's start to give it away, with or without escapes. Zero if
/// none.
std::size_t length_giving_away(std::string_view text, const Hidden& hidden) {
    const auto plain = static_cast<std::size_t>(std::ranges::mismatch(text, hidden.form).in1 - text.begin());
    std::size_t read = 0;
    std::string_view left = hidden.form;
    while (read < text.size()) {
        Escape next = escape_in(text.substr(read)).value_or(Escape{{text[read]}, 1});
        if (!left.starts_with(next.bytes)) break;
        left.remove_prefix(next.bytes.size());
        read += next.length;
    }
    return std::max(plain < hidden.least_length ? 0 : plain,
                    hidden.form.size() - left.size() < hidden.least_length ? 0 : read);
}

/// Passes quickly over text in which no hidden form can begin, judging by two bytes.
class Openings {
public:
    explicit Openings(const std::vector<Hidden>& all) {
        for (const Hidden& hidden : all) {
            if (hidden.least_length < 2) {
                allow_anything_after(hidden.form[0]);
            } else {
                pairs_[place_of(hidden.form[0], hidden.form[1])] = 1;
            }
            for (const char escape : escape_starts) pairs_[place_of(hidden.form[0], escape)] = 1;
        }
        if (all.empty()) return;
        for (const char escape : escape_starts) allow_anything_after(escape);
    }

    /// The first place that needs a closer look. The last byte always does.
    [[nodiscard]] std::size_t first_in(std::string_view text) const {
        const char* pairs = pairs_.data();
        const char* at = text.data();
        for (const char* last = &text.back(); at != last && pairs[place_of(at[0], at[1])] == 0;) ++at;
        return at - text.data();
    }

private:
    static constexpr std::string_view escape_starts = "%&\\";

    static std::size_t place_of(unsigned char first, unsigned char second) { return first * 256UL + second; }

    void allow_anything_after(char first) { pairs_.replace(place_of(first, 0), 256, 256, 1); }

    std::string pairs_ = std::string(place_of(255, 255) + 1, 0);
};

/// The length of the longest of the sorted values that `text` starts with, or of a telling start of one.
std::size_t listed_length(std::string_view text, const std::vector<std::string_view>& values) {
    const auto shared_with = [&](std::string_view value) {
        return static_cast<std::size_t>(std::ranges::mismatch(text, value).in1 - text.begin());
    };
    const auto after = std::ranges::lower_bound(values, text);
    std::size_t length = std::max(after == values.end() ? 0 : shared_with(*after),
                                  after == values.begin() ? 0 : shared_with(*std::prev(after)));
    while (length >= shortest_hidden && length < telling_start &&
           !std::ranges::binary_search(values, text.substr(0, length)))
        --length;
    return length < shortest_hidden ? 0 : length;
}

std::string without_listed(std::string_view text, const std::vector<std::string_view>& values) {
    std::string plain;
    std::vector<std::size_t> places;  // In `text`, of each byte of `plain`.
    for (std::size_t at = 0; at < text.size();) {
        const Escape next = escape_in(text.substr(at)).value_or(Escape{{text[at]}, 1});
        plain += next.bytes;
        places.resize(plain.size(), at);
        at += next.length;
    }
    places.push_back(text.size());
    std::string shown;
    std::size_t in_plain = 0;
    for (std::size_t at = 0; at < text.size();) {
        while (places[in_plain] < at) ++in_plain;
        const std::size_t unescaped =
            places[in_plain] == at ? listed_length(std::string_view{plain}.substr(in_plain), values) : 0;
        const std::size_t length = std::max(listed_length(text.substr(at), values),
                                            unescaped == 0 ? 0 : places[in_plain + unescaped] - at);
        shown += length == 0 ? text.substr(at, 1) : "***";
        at += std::max<std::size_t>(length, 1);
    }
    return shown;
}

}  // namespace

const std::string& Secrets::look_up(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) {
        throw UsageError{
            fmt::format("the request uses ${{{0}}}, which is not set. Export {0}, or write $${{{0}}} to "
                        "send it as it stands.",
                        name)};
    }
    return values_[name] = value;
}

void Secrets::add_named_in(std::string_view command) {
    for (std::size_t at = command.find("${"); at != std::string_view::npos; at = command.find("${", at + 2)) {
        // The shell also knows ${NAME:-default} and its kin.
        const std::string name{command.substr(at + 2, command.find_first_of("}:-=?+#%", at) - at - 2)};
        const char* value = std::getenv(name.c_str());
        if (value != nullptr && std::string_view{value}.size() >= shortest_hidden) values_[name] = value;
    }
}

void Secrets::add_captured(const std::vector<std::string>& values) {
    for (const std::string& value : values) {
        if (value.size() >= shortest_hidden) captured_.insert(value);
    }
}

void Secrets::add_header(const std::string& name, const std::string& value) {
    header_without_secrets({name, value}, [this](const std::string& kind, std::string_view secret) {
        std::vector<std::string> parts{std::string{secret}};
        if (kind == "COOKIE") {
            parts.clear();
            for (const std::string_view cookie : split(secret, ";"))
                parts.emplace_back(trimmed(cookie.substr(cookie.find('=') + 1)));
        } else if (const auto pair = kind == "BASIC_AUTH" ? base64_decoded(secret) : std::nullopt) {
            parts.push_back(pair->substr(pair->find(':') + 1));
        }
        add_captured(parts);
        return "***";
    });
}

void Secrets::add_file(const Cells& cells) {
    files_.try_emplace(cells, std::make_shared<std::optional<std::vector<std::string_view>>>());
}

std::string Secrets::quote(std::string_view text) const {
    std::string shown = redact(text);
    for (const auto& [cells, sorted] : files_) {
        if (shown.size() < shortest_hidden) break;
        if (!*sorted) {
            std::vector<std::string_view>& values = sorted->emplace(cells->begin(), cells->end());
            std::erase_if(values, [](std::string_view value) { return value.size() < shortest_hidden; });
            std::ranges::sort(values);
        }
        shown = without_listed(shown, **sorted);
    }
    return shown;
}

std::string Secrets::redact(std::string_view text) const {
    std::vector<Hidden> all;
    for (const auto& [name, value] : values_) {
        add_hidden(value, "${" + name + "}", all);
        add_inner_parts(value, "${" + name + "}", all);
    }
    for (const std::string& value : captured_) add_hidden(value, "***", all);
    std::array<std::vector<const Hidden*>, 256> by_first_byte;
    for (const Hidden& hidden : all)
        by_first_byte.at(static_cast<unsigned char>(hidden.form[0])).push_back(&hidden);

    const Openings openings{all};
    std::string redacted;
    while (!text.empty()) {
        const std::size_t harmless = openings.first_in(text);
        redacted += text.substr(0, harmless);
        text.remove_prefix(harmless);
        // The longest, since one value may start with another.
        std::size_t longest = 0;
        std::string_view stand_in = text.substr(0, 1);
        const auto escape = escape_in(text);
        for (const char first : escape ? std::string{text[0], escape->bytes[0]} : std::string{text[0]}) {
            for (const Hidden* hidden : by_first_byte.at(static_cast<unsigned char>(first))) {
                const std::size_t length = length_giving_away(text, *hidden);
                if (length <= longest) continue;
                longest = length;
                stand_in = hidden->stand_in;
            }
        }
        redacted += stand_in;
        text.remove_prefix(std::max<std::size_t>(longest, 1));
    }
    return redacted;
}

std::string Secrets::redact_cut(std::string_view text) const {
    constexpr std::size_t least_telling = 4;
    std::string redacted = quote(text);
    for (const auto& [name, value] : values_) {
        for (const std::string& form : forms_of(value)) {
            for (std::size_t length = std::min(form.size(), redacted.size()); length >= least_telling;
                 --length) {
                if (redacted.ends_with(std::string_view{form}.substr(0, length)))
                    return redacted.substr(0, redacted.size() - length) + "${" + name + "}";
            }
        }
    }
    return redacted;
}

}  // namespace layerbench
