#pragma once

#include <optional>
#include <string>

#include "base/paths.hpp"

namespace layerbench {

struct Imported {
    std::string profile;
    std::string summary;  ///< What was taken, what was left out, and what the user has yet to do.
};

/// Without a format, the file's start tells which it has.
Imported import_traffic(const fs::path& file, const std::optional<std::string>& format);

}  // namespace layerbench
