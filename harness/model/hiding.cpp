#include "harness/model/hiding.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "harness/model/base64.hpp"
#include "harness/model/fields.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

/// Of values within values. Each level reads its text again.
constexpr int deepest_value = 10;

/// Servers take a percent sign that starts no escape for itself.
std::string with_stray_percents_encoded(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        result += text[at];
        if (text[at] == '%' && !loadgen::percent_decoded(text.substr(at, 3))) result += "25";
    }
    return result;
}

/// Unchanged if it has no escapes, or malformed ones.
std::string without_escapes(std::string_view text, loadgen::Encoding encoding) {
    std::string plain{text};
    if (encoding == loadgen::Encoding::url_part && text.find('%') != std::string_view::npos)
        return loadgen::percent_decoded(with_stray_percents_encoded(text)).value_or(plain);
    if (encoding == loadgen::Encoding::json_string && text.find('\\') != std::string_view::npos) {
        boost::system::error_code error;
        const boost::json::value string = boost::json::parse('"' + plain + '"', error);
        return error ? plain : std::string{string.get_string()};
    }
    if (encoding == loadgen::Encoding::xml) {
        for (const std::string_view sign : {"<", ">", "\"", "'", "&"})
            plain = replace_all(plain, encoded(sign, encoding), sign);
    }
    return plain;
}

/// A key or a password may stand in braces too. It has digits, as few names do.
bool is_only_placeholders(std::string_view text) {
    if (text.find('{') == std::string_view::npos) return false;
    return std::ranges::all_of(pieces_of(text), [](const Piece& piece) {
        if (piece.kind == Piece::Kind::name)
            return piece.text.find_first_of("0123456789") == std::string::npos;
        return piece.kind == Piece::Kind::secret ||
               piece.text.find_first_not_of(" :;.-_") == std::string::npos;
    });
}

std::optional<std::string> text_in_base64(std::string_view value) {
    if (value.size() < 12 || value.find_first_of(" {\"") != std::string_view::npos) return std::nullopt;
    auto bytes = base64_decoded(replace_all(replace_all(value, "-", "+"), "_", "/"));
    const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' ') || c > 0xF4; };
    return bytes && std::ranges::none_of(*bytes, is_control) ? bytes : std::nullopt;
}

class SecretHider {
public:
    explicit SecretHider(const StandIn& stand_in) : stand_in_{stand_in} {}

    [[nodiscard]] std::string in_value(std::string_view name, std::string_view value, FieldPlace place,
                                       int depth = 0) const {
        if (is_only_placeholders(value)) return std::string{value};
        if (const auto secret = secret_name(name, value, place)) return stand_in_(*secret, value);
        if (depth == deepest_value) return std::string{value};
        if (const auto inner = text_in_base64(value);
            inner && in_value("id", *inner, FieldPlace::field, depth + 1) != *inner)
            return stand_in_(token_name(name, place), value);
        const auto is_of_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
        if (std::ranges::all_of(value, is_of_word)) return std::string{value};
        const bool holds_ids = place == FieldPlace::path || sense_of(name) == NameSense::id;
        return in_fields(value, fields_of(value), holds_ids ? "id" : "", depth + 1);
    }

    /// `usual_name` is for the fields that have none.
    [[nodiscard]] std::string in_fields(std::string_view text, const std::vector<Field>& fields,
                                        std::string_view usual_name, int depth) const {
        std::string result;
        const char* copied = text.begin();
        for (const Field& field : fields) {
            const std::string plain = with_literals_changed(
                field.text, [&](std::string_view part) { return without_escapes(part, field.encoding); });
            if (plain.empty() || plain == text) continue;
            const std::string hidden =
                in_value(field.name.empty() ? usual_name : field.name, plain, field.place, depth);
            if (hidden == plain) continue;
            result.append(copied, field.text.begin());
            result +=
                plain == field.text ? hidden : with_literals_changed(hidden, [&](std::string_view part) {
                    return encoded(part, field.encoding);
                });
            copied = field.text.end();
        }
        return result.append(copied, text.end());
    }

private:
    const StandIn& stand_in_;
};

/// As `Bearer` or `Api-Key`. A first word of other looks is part of the secret.
bool is_scheme(std::string_view word) {
    return !word.empty() && word.size() <= 16 &&
           std::ranges::all_of(word, [](unsigned char c) { return std::isalpha(c) != 0 || c == '-'; });
}

bool has_literal_cookie(std::string_view header) {
    return std::ranges::any_of(split(header, ";"), [](std::string_view cookie) {
        const std::string_view value = trimmed(cookie.substr(cookie.find('=') + 1));
        return !value.empty() && !is_only_placeholders(value);
    });
}

}  // namespace

std::string path_without_secrets(std::string_view path, const StandIn& stand_in) {
    return SecretHider{stand_in}.in_fields(path, fields_of_url(path), "", 0);
}

std::string body_without_secrets(std::string_view body, const StandIn& stand_in) {
    return SecretHider{stand_in}.in_value("", body, FieldPlace::field);
}

std::string header_without_secrets(const loadgen::Header& header, const StandIn& stand_in) {
    const std::string name = lowered(header.name);
    const std::string_view value = header.value;
    if (name == "content-type" || name == "user-agent" || name == "host" || name.starts_with("accept"))
        return header.value;
    if (name == "cookie") return has_literal_cookie(value) ? stand_in("COOKIE", value) : header.value;
    const std::string_view scheme = value.substr(0, value.find(' ') + 1);
    if (name.ends_with("authorization") && is_scheme(trimmed(scheme))) {
        const std::string_view credentials = value.substr(scheme.size());
        if (is_only_placeholders(credentials)) return header.value;
        return std::string{scheme} +
               stand_in(lowered(scheme) == "basic " ? "BASIC_AUTH" : "TOKEN", credentials);
    }
    // As in X-Token: Bearer ${TOKEN}.
    if (lowered(scheme) == "bearer " && is_only_placeholders(value.substr(scheme.size())))
        return header.value;
    return SecretHider{stand_in}.in_value(name, value, FieldPlace::header);
}

}  // namespace layerbench
