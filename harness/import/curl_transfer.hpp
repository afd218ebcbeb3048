#pragma once

#include <span>

#include "harness/import/curl_options.hpp"
#include "harness/import/readers.hpp"
#include "harness/import/shell_words.hpp"

namespace layerbench {

/// Adds the requests that curl would send for one set of options, which `--next` ends. Throws Unreplayable,
/// or BadValue for what curl itself would refuse.
void add_curl_transfer(std::span<const CurlOption> options, const ShellCommand& command,
                       const ImportInput& input, RequestSink& sink);

}  // namespace layerbench
