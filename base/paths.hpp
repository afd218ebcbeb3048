#pragma once

#include <filesystem>

namespace layerbench {

namespace fs = std::filesystem;

}  // namespace layerbench
