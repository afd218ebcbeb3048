#pragma once

#include <string>
#include <string_view>

// A module is the file of a program or of a shared library.
namespace layerbench {

inline bool is_system_library(std::string_view module) {
    const auto has = [module](std::string_view part) { return module.find(part) != std::string_view::npos; };
    return has(".so") && (module.starts_with("/usr/lib") || module.starts_with("/lib") ||
                          module.starts_with("/usr/local/lib") || module.starts_with("/opt/") ||
                          module.starts_with("/nix/store/") || has("conda") || has("/.conan") ||
                          has("/vcpkg_installed/") || has("/_deps/"));
}

/// "libsqlite3", for "/usr/lib/libsqlite3.so.0".
inline std::string library_name(std::string_view module) {
    module.remove_prefix(module.rfind('/') + 1);
    return std::string{module.substr(0, module.find(".so"))};
}

}  // namespace layerbench
