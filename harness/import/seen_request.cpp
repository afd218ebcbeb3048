#include "harness/import/seen_request.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "loadgen/encoding.hpp"
#include "probe/header_text.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

/// What comes before the path: a scheme, perhaps a user, and a host.
std::string_view origin_of(std::string_view url) {
    if (url.starts_with('/')) return {};
    const std::size_t scheme = url.substr(0, url.find_first_of("/?") + 2).find("://");
    return url.substr(0, url.find_first_of("/?#", scheme == std::string_view::npos ? 0 : scheme + 3));
}

bool has_secret_already(std::string_view text) {
    return text.find("${") != std::string_view::npos &&
           std::ranges::count(pieces_of(text), Piece::Kind::secret, &Piece::kind) > 0;
}

/// In capitals, with an underscore between the words of `apiKey` or `X-Api-Key`.
std::string environment_name(std::string_view name) {
    std::string upper;
    unsigned char before = '_';
    for (const unsigned char c : name) {
        const bool starts_word =
            std::isalnum(before) == 0 || (std::isupper(c) != 0 && std::islower(before) != 0);
        before = c;
        if (std::isalnum(c) == 0) continue;
        if (starts_word && !upper.empty()) upper += '_';
        upper += static_cast<char>(std::toupper(c));
    }
    return upper;
}

/// The `${NAME}` for a header, parameter or JSON member of this name, if it is likely to hold a secret.
std::optional<std::string> secret_for(std::string_view name) {
    constexpr std::array endings{
        "TOKEN",     "PASSWORD",      "PASSWD",      "PASSPHRASE",  "SECRET",    "APIKEY",
        "API_KEY",   "ACCESS_KEY",    "SECRET_KEY",  "PRIVATE_KEY", "AUTH_KEY",  "SUBSCRIPTION_KEY",
        "SIGNATURE", "CREDENTIAL",    "CREDENTIALS", "SESSION",     "SESSIONID", "SESSION_ID",
        "SESSID",    "AUTHORIZATION", "COOKIE",      "CSRF",        "XSRF",      "JWT"};
    static const std::set<std::string_view> last_words{"AUTH", "PASS", "PWD", "SID", "SIG", "OTP"};
    const std::string upper = environment_name(name);
    if (!last_words.contains(std::string_view{upper}.substr(upper.rfind('_') + 1)) &&
        std::ranges::none_of(endings, [&](const char* ending) { return upper.ends_with(ending); }))
        return std::nullopt;
    // The shell has a PWD of its own, and a name cannot start with a digit.
    return "${" + (upper == "PWD" ? "PASSWORD" : std::isdigit(upper[0]) != 0 ? "_" + upper : upper) + "}";
}

/// A JSON web token is one, whatever it is called.
std::optional<std::string> secret_for(std::string_view name, std::string_view value) {
    if (value.empty() || has_secret_already(value)) return std::nullopt;
    if (auto secret = secret_for(name)) return secret;
    return value.starts_with("eyJ") && std::ranges::count(value, '.') == 2 ? std::optional{"${JWT}"}
                                                                           : std::nullopt;
}

/// Of a query or a form.
std::string without_secret_values(std::string_view pairs) {
    std::string text;
    for (std::size_t start = 0; start <= pairs.size();) {
        const std::string_view pair = pairs.substr(start, pairs.find('&', start) - start);
        const std::size_t equals = pair.find('=');
        const auto secret = equals == std::string_view::npos
                                ? std::nullopt
                                : secret_for(pair.substr(0, equals), pair.substr(equals + 1));
        text.append(start == 0 ? "" : "&")
            .append(secret ? pair.substr(0, equals + 1) : pair)
            .append(secret.value_or(""));
        start += pair.size() + 1;
    }
    return text;
}

/// Of JSON. It works on the text itself, so that the layout and the numbers stay as they were.
std::string without_secret_members(std::string_view json) {
    std::string text;
    std::string_view name;
    while (!json.empty()) {
        const std::string_view between = json.substr(0, json.find('"'));
        std::size_t end = between.size() + 1;
        while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
        if (end >= json.size()) return text.append(json);
        const std::string_view quoted = json.substr(between.size() + 1, end - between.size() - 1);
        const auto secret = secret_for(trimmed(between) == ":" ? name : "", quoted);
        text.append(between).append("\"").append(secret ? *secret : quoted).append("\"");
        name = quoted;
        json.remove_prefix(end + 1);
    }
    return text;
}

/// Of a multipart form.
std::string without_secret_parts(std::string form) {
    constexpr std::string_view mark = "; name=\"";
    for (std::size_t at = form.find(mark); at != std::string::npos; at = form.find(mark, at)) {
        at += mark.size();
        const std::size_t value = form.find("\r\n\r\n", at);
        if (value == std::string::npos) break;
        const std::size_t length = form.find("\r\n--", value + 4) - value - 4;
        if (const auto secret =
                secret_for(form.substr(at, form.find('"', at) - at), form.substr(value + 4, length)))
            form.replace(value + 4, length, *secret);
    }
    return form;
}

void hide_body_secrets(RequestSpec& request) {
    std::string& body = request.body;
    const std::string_view start = trimmed(body).substr(0, 1);
    if (start == "{" || start == "[") {
        body = without_secret_members(body);
    } else if (body.find("form-data; name=") != std::string::npos) {
        body = without_secret_parts(body);
    } else if (body.find_first_of(" \n") == std::string::npos) {
        body = without_secret_values(body);
    }
}

/// What the recording's own connection, cache or page put there.
bool is_of_the_recording(const std::string& name, std::string_view value) {
    static const std::set<std::string_view> names{"host",
                                                  "content-length",
                                                  "transfer-encoding",
                                                  "referer",
                                                  "origin",
                                                  "te",
                                                  "expect",
                                                  "priority",
                                                  "upgrade",
                                                  "upgrade-insecure-requests",
                                                  "keep-alive",
                                                  "dnt",
                                                  "alt-used",
                                                  "forwarded",
                                                  "x-forwarded-host",
                                                  "http2-settings"};
    if (name == "connection") return lowered(value) != "keep-alive";
    return names.contains(name) || name.starts_with(':') || name.starts_with("sec-") ||
           name.starts_with("if-") || name.starts_with("proxy-");
}

void clean_headers(RequestSpec& request) {
    for (loadgen::Header& header : std::exchange(request.headers, {})) {
        const std::string name = lowered(header.name);
        header.value = trimmed(header.value);
        if (name == "transfer-encoding") request.is_chunked = lowered(header.value) == "chunked";
        if (is_of_the_recording(name, header.value) || !probe::is_token(header.name)) continue;
        if (const auto secret = secret_for(name, header.value)) {
            const std::size_t space = name == "authorization" ? header.value.find(' ') : std::string::npos;
            const std::string scheme = header.value.substr(0, space + 1);
            header.value = space == std::string::npos
                               ? *secret
                               : scheme + (lowered(scheme) == "basic " ? "${BASIC_AUTH}" : "${TOKEN}");
        }
        header.value = encoded(header.value, loadgen::Encoding::header);
        if (const loadgen::Header* earlier = request.find_header(name);
            earlier != nullptr && earlier->value != header.value)
            header.value = earlier->value + ", " + header.value;
        request.set_header(std::move(header));
    }
}

/// Percent-encodes what cannot be sent, and braces that a profile would take for a name.
std::string sendable(std::string_view target) {
    if (target.find_first_of("{}") == std::string_view::npos)
        return encoded(target, loadgen::Encoding::url_text);
    std::string text;
    for (const Piece& piece : pieces_of(target)) {
        const std::string own{piece.text};
        text += piece.kind == Piece::Kind::secret
                    ? "${" + own + "}"
                    : replace_all(replace_all(encoded(piece.kind == Piece::Kind::name ? "{" + own + "}" : own,
                                                      loadgen::Encoding::url_text),
                                              "{", "%7B"),
                                  "}", "%7D");
    }
    return text;
}

}  // namespace

std::string as_literal(std::string_view text) {
    return replace_all(text, "${", "$${");
}

std::string host_of(std::string_view url) {
    const std::string_view origin = origin_of(url);
    return lowered(origin.substr(origin.find_last_of("/@") + 1));
}

bool is_http_target(std::string_view text) {
    if (text.starts_with('/')) return true;
    const std::string origin = lowered(origin_of(text));
    if (origin.find("://") != std::string::npos)
        return origin.starts_with("http://") || origin.starts_with("https://");
    const bool looks_like_host =
        origin == "localhost" || origin.find_first_of(".:") != std::string::npos || origin.starts_with("${");
    return looks_like_host && origin.find_first_of(" \t\",;") == std::string::npos &&
           !origin.starts_with("data:") && !origin.starts_with("blob:");
}

bool is_method_name(std::string_view word) {
    return word.size() >= 3 && word.size() <= 16 &&
           std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
}

void clean_request(RequestSpec& request) {
    const std::string_view origin = origin_of(request.path);
    if (origin.find('@') != std::string_view::npos)
        request.set_header({"Authorization", "Basic ${BASIC_AUTH}"});
    std::string_view target = std::string_view{request.path}.substr(origin.size());
    target = target.substr(0, target.find('#'));
    std::string path = (target.starts_with('/') ? "" : "/") + sendable(target);
    if (const std::size_t query = path.find('?'); query != std::string::npos)
        path = path.substr(0, query + 1) + without_secret_values(std::string_view{path}.substr(query + 1));
    request.path = std::move(path);
    clean_headers(request);
    if (!request.body.empty()) hide_body_secrets(request);
}

}  // namespace layerbench
