#pragma once

#include <string>

#include "base/paths.hpp"

// What this host and this user allow perf. `root` stands for "/", so that tests can lay it out themselves.
namespace layerbench {

/// Whether one is installed that runs on this kernel.
bool has_perf();

/// The package that has a perf for this kernel.
std::string perf_package(const fs::path& root = "/");

/// A command that lets this user sample, and what a container needs besides.
std::string perf_remedy(const fs::path& root = "/");

/// The most samples a second that the kernel allows. It lowers that by itself when they take too long.
long perf_rate_limit(const fs::path& root = "/");

/// The largest buffer for each CPU, up to `wanted_kib`, with which two recordings at once stay within what
/// this user may lock in memory.
unsigned perf_buffer_kib(unsigned wanted_kib, const fs::path& root = "/");

}  // namespace layerbench
