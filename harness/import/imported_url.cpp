#include "harness/import/imported_url.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

std::string with_braces_encoded(std::string_view text) {
    return replace_all(replace_all(text, "{", "%7B"), "}", "%7D");
}

std::string sendable(std::string_view target) {
    std::string text = encoded(target, loadgen::Encoding::url);
    if (text.find_first_of("{}") == std::string::npos) return text;
    std::string kept;
    for (const Piece& piece : pieces_of(text)) {
        kept += piece.kind == Piece::Kind::text
                    ? with_braces_encoded(piece.text)
                    : (piece.kind == Piece::Kind::secret ? "${" : "{") + std::string{piece.text} + "}";
    }
    return kept;
}

/// A digit can stand for a host, a port or a password alike.
std::string with_digits_for_placeholders(std::string_view origin) {
    std::string text;
    for (const Piece& piece : pieces_of(origin)) text += piece.kind == Piece::Kind::text ? piece.text : "0";
    return text;
}

bool is_placeholder_name(std::string_view word) {
    return !word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0 &&
           std::ranges::all_of(word,
                               [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

}  // namespace

std::optional<ImportedUrl> imported_url(std::string_view text) {
    if (text.starts_with('/')) return ImportedUrl{.target = sendable(text)};
    const bool has_scheme = !loadgen::UrlParts{text}.origin.empty();
    const std::string url = (has_scheme ? "" : "http://") + std::string{text};
    const loadgen::UrlParts parts{url};
    const std::string filled = with_digits_for_placeholders(parts.origin);
    const auto origin = loadgen::parse_origin(filled);
    if (!origin || origin->host.empty() || (origin->scheme != "http" && origin->scheme != "https") ||
        origin->host.find_first_of(",;=") != std::string::npos)
        return std::nullopt;
    const bool has_placeholder = filled != parts.origin;
    const bool looks_like_host = has_placeholder || origin->host == "localhost" ||
                                 !origin->port.value_or("").empty() ||
                                 (origin->host.find('.') != std::string::npos && !is_file_name(origin->host));
    if (!has_scheme && !looks_like_host) return std::nullopt;
    std::string host{parts.origin.substr(parts.origin.find_last_of("/@") + 1)};
    if (origin->port == "80" || origin->port == "443") host.erase(host.rfind(':'));
    return ImportedUrl{has_placeholder ? host : lowered(host), origin->has_user, sendable(parts.target)};
}

bool is_only_a_variable(std::string_view url) {
    return url.find_first_of("${") == 0 && url.ends_with('}') &&
           url.find_first_of("/?:") == std::string::npos;
}

bool may_hide_its_path(std::string_view url) {
    if (url.starts_with('/')) return false;
    if (const std::size_t scheme = url.find("://"); scheme < url.find('/')) url.remove_prefix(scheme + 3);
    const std::string_view host = url.substr(0, url.find_first_of("/?"));
    const std::size_t start = host.rfind("${");
    return host.ends_with('}') && start != std::string_view::npos && start > 0 &&
           host.find_last_of(":@.-", start) != start - 1;
}

std::string recorded_url(std::string_view url) {
    return with_braces_encoded(url);
}

std::string written_url(std::string_view url) {
    std::string text;
    while (!url.empty()) {
        std::string_view name;
        std::size_t length = 0;
        if (url.starts_with("{{") && url.find("}}") != std::string_view::npos) {
            length = url.find("}}") + 2;
            name = trimmed(url.substr(2, length - 4));
        } else if (url.starts_with('<') && url.find('>') != std::string_view::npos &&
                   (text.ends_with('/') || text.ends_with('=') || text.ends_with(':')) &&
                   url.find("</") == std::string_view::npos) {
            length = url.find('>') + 1;
            name = url.substr(1, length - 2);
        } else if (url.starts_with(':') && text.ends_with('/') && text.find('?') == std::string::npos) {
            length = std::min(url.find_first_of("/?."), url.size());
            name = url.substr(1, length - 1);
        }
        const bool is_gap = is_placeholder_name(name);
        text += is_gap ? "{" + std::string{name} + "}" : std::string{url.front()};
        url.remove_prefix(is_gap ? length : 1);
    }
    return text;
}

}  // namespace layerbench
