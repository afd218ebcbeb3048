#include "harness/model/secrets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/beast/core/detail/base64.hpp>
#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench {
namespace {

constexpr std::size_t shortest_hidden = 6;

/// So many characters from the start of a value give it away, though it was cut short.
constexpr std::size_t telling_start = 8;

/// How a value reads inside a longer text in base64, at each of the three places where it may begin.
std::vector<std::string> base64_forms(const std::string& value) {
    namespace base64 = boost::beast::detail::base64;
    std::vector<std::string> forms;
    for (std::size_t before = 0; before < 3 && value.size() >= shortest_hidden; ++before) {
        const std::string bytes = std::string(before, ' ') + value;
        std::string text(base64::encoded_size(bytes.size()), '\0');
        base64::encode(text.data(), bytes.data(), bytes.size());
        // The digits at both ends hold bits of its neighbours.
        text = text.substr(0, bytes.size() * 8 / 6).substr((before * 8 + 5) / 6);
        forms.insert(forms.end(), {text, replace_all(replace_all(text, "+", "-"), "/", "_")});
    }
    return forms;
}

std::string with_small_escapes(std::string text) {
    for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1))
        text.replace(at, 3, lowered(text.substr(at, 3)));
    return text;
}

/// The ways in which a value may have been sent, and so may come back.
std::vector<std::string> forms_of(const std::string& value) {
    using loadgen::Encoding;
    const std::string in_url = encoded(value, Encoding::url_part);
    const std::string in_json = encoded(value, Encoding::json_string);
    std::vector<std::string> forms = base64_forms(value);
    forms.insert(forms.end(), {value, encoded(value, Encoding::url_text), in_url, with_small_escapes(in_url),
                               replace_all(in_url, "%20", "+"), in_json, replace_all(in_json, "/", "\\/"),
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

void add_hidden(const std::string& value, const std::string& stand_in, std::vector<Hidden>& all) {
    // Paths and URLs share their starts with much that is no secret.
    const bool only_whole = value.starts_with('/') || value.find("://") != std::string::npos;
    for (const std::string& form : forms_of(value))
        all.push_back({form, stand_in, only_whole ? form.size() : std::min(form.size(), telling_start)});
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
    for (const Piece& piece : pieces_of(command)) {
        const std::string name{piece.text};
        const char* value = piece.kind == Piece::Kind::secret ? std::getenv(name.c_str()) : nullptr;
        if (value != nullptr && std::string_view{value}.size() >= shortest_hidden) values_[name] = value;
    }
}

void Secrets::add_captured(const std::vector<std::string>& values) {
    for (const std::string& value : values) {
        if (value.size() >= shortest_hidden) captured_.insert(value);
    }
}

std::string Secrets::redact(std::string_view text) const {
    std::vector<Hidden> all;
    for (const auto& [name, value] : values_) add_hidden(value, "${" + name + "}", all);
    for (const std::string& value : captured_) add_hidden(value, "***", all);
    std::array<std::vector<const Hidden*>, 256> by_first_byte;
    for (const Hidden& hidden : all)
        by_first_byte.at(static_cast<unsigned char>(hidden.form[0])).push_back(&hidden);

    std::string redacted;
    while (!text.empty()) {
        // The longest, since one value may start with another.
        std::size_t longest = 0;
        std::string_view stand_in = text.substr(0, 1);
        for (const Hidden* hidden : by_first_byte.at(static_cast<unsigned char>(text[0]))) {
            const auto length =
                static_cast<std::size_t>(std::ranges::mismatch(text, hidden->form).in1 - text.begin());
            if (length < hidden->least_length || length <= longest) continue;
            longest = length;
            stand_in = hidden->stand_in;
        }
        redacted += stand_in;
        text.remove_prefix(std::max<std::size_t>(longest, 1));
    }
    return redacted;
}

std::string Secrets::redact_cut(std::string_view text) const {
    constexpr std::size_t least_telling = 4;
    std::string redacted = redact(text);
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
