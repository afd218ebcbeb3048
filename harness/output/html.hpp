#pragma once

#include <string>

#include "harness/model/result.hpp"

namespace layerbench {

/// One page that needs no other file, no network and no script.
std::string render_html(const Result& result);

}  // namespace layerbench
