#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace layerbench {

struct ImportedUrl {
    std::string host;  ///< In lower case, with any port but the usual ones. Empty for a path.
    bool has_user = false;
    std::string target;  ///< What cannot be sent is percent-encoded.
};

/// Takes a path, an HTTP URL, or one that lacks only its scheme. Placeholders may stand anywhere in it.
std::optional<ImportedUrl> imported_url(std::string_view text);

inline bool is_http_target(std::string_view text) {
    return imported_url(text).has_value();
}

inline std::string host_of(std::string_view url) {
    return imported_url(url).value_or(ImportedUrl{}).host;
}

/// As `${URL}` is, whose path cannot be known.
bool is_only_a_variable(std::string_view url);

/// Whether a variable follows a whole host or port, as in `localhost:8080${path}`.
bool may_hide_its_path(std::string_view url);

/// A URL that was really sent, as a profile would have it. Its braces are no placeholders.
std::string recorded_url(std::string_view url);

/// One that a person wrote. `{{id}}`, and a segment `:id` or `<id>`, become `{id}`.
std::string written_url(std::string_view url);

}  // namespace layerbench
