#pragma once

#include <string>
#include <string_view>

// A module is the file of a program or of a shared library.
namespace layerbench {

inline bool is_system_library(std::string_view module) {
    return (module.starts_with("/usr/lib") || module.starts_with("/lib")) &&
           module.find(".so") != std::string_view::npos;
}

/// "libsqlite3", for "/usr/lib/libsqlite3.so.0".
inline std::string library_name(std::string_view module) {
    module.remove_prefix(module.rfind('/') + 1);
    return std::string{module.substr(0, module.find(".so"))};
}

}  // namespace layerbench
