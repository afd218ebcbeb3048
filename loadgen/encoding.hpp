#pragma once

#include <string>
#include <string_view>

namespace layerbench::loadgen {

/// How a value is written so that it stays one value in the place where it lands.
enum class Encoding {
    none,
    url_part,  ///< A segment of a path, or a value in a query or a form.
    url_text,  ///< Part of a URL, whose slashes and escapes are meant. Only what cannot be sent is escaped.
    url,       ///< A whole path or URL, such as a Location. It loses its scheme, host and fragment.
    header,    ///< Control characters are percent-encoded.
    json_string,  ///< Between quotes.
    json_value,   ///< Outside quotes: text gets them, and what is JSON already does not.
    xml,
};

void append_encoded(std::string& out, std::string_view value, Encoding encoding);
std::string encoded(std::string_view value, Encoding encoding);

}  // namespace layerbench::loadgen
