#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>

#include "harness/import/input.hpp"

namespace layerbench {

/// `text` starts at `first_line` of the input.
inline boost::json::value parse_imported_json(std::string_view text, const ImportInput& input,
                                              std::size_t first_line) {
    boost::json::parser parser{{}, {.max_depth = 200, .allow_trailing_commas = true}};
    boost::system::error_code error;
    const std::size_t used = parser.write(text, error);
    if (!error) return parser.release();
    input.refuse(
        "its JSON is broken (" + error.message() + "). Save it again, or name another format with --format.",
        first_line + std::ranges::count(text.substr(0, used), '\n'));
}

/// What a JSON pointer leads to. Null if that is missing.
inline const boost::json::value& value_at(const boost::json::value& value, std::string_view pointer) {
    static const boost::json::value none;
    boost::system::error_code error;
    const boost::json::value* found = value.find_pointer(pointer, error);
    return found == nullptr ? none : *found;
}

/// These are empty where it is missing, or of another kind.
inline std::string text_at(const boost::json::value& value, std::string_view pointer) {
    const boost::json::value& found = value_at(value, pointer);
    return found.is_string() ? std::string{found.get_string()} : "";
}

inline const boost::json::array& list_at(const boost::json::value& value, std::string_view pointer) {
    static const boost::json::array none;
    const boost::json::value& found = value_at(value, pointer);
    return found.is_array() ? found.get_array() : none;
}

inline const boost::json::object& members_at(const boost::json::value& value, std::string_view pointer) {
    static const boost::json::object none;
    const boost::json::value& found = value_at(value, pointer);
    return found.is_object() ? found.get_object() : none;
}

/// A string without its quotes, nothing for null, and any other value as JSON.
inline std::string plain_text(const boost::json::value& value) {
    if (value.is_double()) return fmt::to_string(value.get_double());
    return value.is_string() || value.is_null() ? text_at(value, "") : boost::json::serialize(value);
}

}  // namespace layerbench
