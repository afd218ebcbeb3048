#pragma once

#include <optional>
#include <string>
#include <string_view>

// Boost.URL, behind plain functions.
namespace layerbench::loadgen {

/// A URL or a path, cut in three. The target is not parsed: browsers send brackets, bars and stray percent
/// signs that RFC 3986 forbids, and those must reach the server as they are.
struct UrlParts {
    explicit UrlParts(std::string_view url);

    std::string_view origin;    ///< `scheme://user@host:port`. Empty if there is no scheme.
    std::string_view target;    ///< The path and the query.
    std::string_view fragment;  ///< Without its `#`.
};

struct Origin {
    std::string scheme;     ///< In lower case, as is the host.
    std::string host;       ///< An IPv6 address has no brackets.
    std::string authority;  ///< The host and any port, as they were written.
    std::optional<std::string> port;
    bool has_user = false;
};

/// Nothing if it is malformed.
std::optional<Origin> parse_origin(std::string_view origin);

/// A plus sign becomes a space, as in a form. Nothing if an escape is malformed.
std::optional<std::string> percent_decoded(std::string_view text);

}  // namespace layerbench::loadgen
