#pragma once

#include <algorithm>
#include <boost/json/parser.hpp>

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

/// What a JSON pointer leads to. Empty if that is missing, or of another kind.
inline std::string text_at(const boost::json::value& value, std::string_view pointer) {
    boost::system::error_code error;
    const boost::json::value* found = value.find_pointer(pointer, error);
    return found != nullptr && found->is_string() ? std::string{found->get_string()} : "";
}

inline const boost::json::array& list_at(const boost::json::value& value, std::string_view pointer) {
    static const boost::json::array none;
    boost::system::error_code error;
    const boost::json::value* found = value.find_pointer(pointer, error);
    return found != nullptr && found->is_array() ? found->get_array() : none;
}

}  // namespace layerbench
