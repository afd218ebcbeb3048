#pragma once

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Enumerators are spelt in files and on the command line as they are in the code, so renaming one
// changes a format.
namespace layerbench {

template <typename Enum>
std::string_view name_of(Enum value) {
    return boost::describe::enum_to_string(value, "");
}

template <typename Enum>
std::optional<Enum> from_name(const std::string& name) {
    Enum value{};
    if (!boost::describe::enum_from_string(name.c_str(), value)) return std::nullopt;
    return value;
}

/// What a saved result holds under keys that new ones lack, as JSON. It is only written back.
using RetiredKeys = std::map<std::string, std::string>;

}  // namespace layerbench
