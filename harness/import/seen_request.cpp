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

bool is_web_token(std::string_view value) {
    return value.starts_with("eyJ") && std::ranges::count(value, '.') == 2;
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
    const bool is_password = upper.find("PASSWORD") != std::string::npos;
    if (!is_password && !last_words.contains(std::string_view{upper}.substr(upper.rfind('_') + 1)) &&
        std::ranges::none_of(endings, [&](const char* ending) { return upper.ends_with(ending); }))
        return std::nullopt;
    // The shell has a PWD of its own, and a name cannot start with a digit.
    return "${" + (upper == "PWD" ? "PASSWORD" : std::isdigit(upper[0]) != 0 ? "_" + upper : upper) + "}";
}

/// A JSON web token is one, whatever it is called.
std::optional<std::string> secret_for(std::string_view name, std::string_view value) {
    if (value.empty() || has_secret_already(value)) return std::nullopt;
    if (auto secret = secret_for(name)) return secret;
    return is_web_token(value) ? std::optional{"${JWT}"} : std::nullopt;
}

/// Brackets, as in user[password], may be percent-encoded.
std::string plain_name(std::string_view name) {
    std::string plain{name};
    for (const char* bracket : {"%5B", "%5b", "%5D", "%5d"}) plain = replace_all(plain, bracket, " ");
    return plain;
}

/// Of a query or a form.
std::string without_secret_values(std::string_view pairs) {
    std::string text;
    for (std::size_t start = 0; start <= pairs.size();) {
        const std::string_view pair = pairs.substr(start, pairs.find('&', start) - start);
        const std::size_t equals = pair.find('=');
        const auto secret = equals == std::string_view::npos
                                ? std::nullopt
                                : secret_for(plain_name(pair.substr(0, equals)), pair.substr(equals + 1));
        text.append(start == 0 ? "" : "&")
            .append(secret ? pair.substr(0, equals + 1) : pair)
            .append(secret.value_or(""));
        start += pair.size() + 1;
    }
    return text;
}

/// Of JSON. It works on the text itself, so that the layout and the numbers stay as they were. All that lies
/// within a secret member is secret.
std::string without_secret_members(std::string_view json) {
    std::string text;
    std::string_view name;
    std::vector<std::string_view>
        enclosing;  // For each open bracket, the secret member that it is in, if any.
    while (!json.empty()) {
        std::size_t length = std::max<std::size_t>(json.find_first_not_of("0123456789"), 1);
        const bool is_string = json.front() == '"';
        while (is_string && length < json.size() && json[length] != '"')
            length += json[length] == '\\' ? 2 : 1;
        if (length >= json.size()) return text.append(json);
        const std::string_view token = json.substr(0, length + (is_string ? 1 : 0));
        json.remove_prefix(token.size());
        const std::string_view owner = secret_for(name) || enclosing.empty() ? name : enclosing.back();
        std::optional<std::string> secret;
        if (is_string && trimmed(json).starts_with(':')) {
            name = token.substr(1, token.size() - 2);
        } else if (is_string) {
            secret = secret_for(owner, token.substr(1, token.size() - 2));
        } else if (token.size() >= 4) {  // Digits enough for a PIN.
            secret = secret_for(owner);
        } else if (token == "{" || token == "[") {
            enclosing.push_back(secret_for(owner) ? owner : "");
            name = {};
        } else if (token == "," || token == "}" || token == "]") {
            if (token != "," && !enclosing.empty()) enclosing.pop_back();
            name = {};
        }
        text += !secret ? std::string{token} : is_string ? '"' + *secret + '"' : *secret;
    }
    return text;
}

/// Of XML: the text that follows an element's opening tag.
std::string without_secret_elements(std::string xml) {
    for (std::size_t at = xml.find('<'); at != std::string::npos; at = xml.find('<', at + 1)) {
        const std::size_t value = xml.find('>', at);
        const std::size_t end = xml.find('<', value);
        if (end == std::string::npos) break;
        if (const auto secret = secret_for(xml.substr(at + 1, xml.find_first_of(" />", at) - at - 1),
                                           trimmed(std::string_view{xml}.substr(value + 1, end - value - 1))))
            xml.replace(value + 1, end - value - 1, *secret);
    }
    return xml;
}

/// Of a path without its query: web tokens, and parameters such as ;jsessionid=1.
std::string without_secret_segments(std::string_view path) {
    std::string text;
    while (!path.empty()) {
        const std::string_view part = path.substr(0, path.find_first_of("/;", 1));
        text.append(1, part[0])
            .append(is_web_token(part.substr(1)) ? "${JWT}"
                    : part[0] == ';'             ? without_secret_values(part.substr(1))
                                                 : std::string{part.substr(1)});
        path.remove_prefix(part.size());
    }
    return text;
}

/// Whether a Cookie header has a value that was not left to the environment.
bool has_literal_cookie(std::string_view header) {
    return std::ranges::any_of(split(header, ";"), [](std::string_view cookie) {
        return !trimmed(cookie).empty() && !has_secret_already(cookie);
    });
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
    } else if (start == "<") {
        body = without_secret_elements(body);
    } else if (trimmed(body).find('\n') == std::string::npos) {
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
        if (name == "cookie" && has_literal_cookie(header.value)) header.value = "${COOKIE}";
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
    const std::string path = (target.starts_with('/') ? "" : "/") + sendable(target);
    const std::size_t query = path.find('?');
    request.path = without_secret_segments(std::string_view{path}.substr(0, query));
    if (query != std::string::npos)
        request.path += "?" + without_secret_values(std::string_view{path}.substr(query + 1));
    clean_headers(request);
    if (!request.body.empty()) hide_body_secrets(request);
}

}  // namespace layerbench
