#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "harness/model/result.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// What follows `key` and a separator on its line of a file; empty if there is none.
std::string field_of(const fs::path& file, std::string_view key);

Host describe_host();
Toolchain describe_toolchain();

/// The build writes its definition.
const char* built_commit();

/// ISO 8601, in UTC.
std::string timestamp_now();

std::uint64_t peak_memory_bytes();

/// The limit on open files to work under: plenty, where the hard limit allows. But some programs size a table
/// by it, and valgrind dies of the billion that many containers set.
std::uint64_t fitting_descriptor_limit(std::uint64_t soft, std::uint64_t hard);

/// Sets that limit, for our children too, and returns it.
std::uint64_t raise_descriptor_limit();

/// Open files that this process needs besides its connections.
inline constexpr std::uint64_t reserved_descriptors = 100;

/// How many connections this process can hold to each of so many servers at once.
std::uint64_t affordable_connections(std::size_t servers);

/// Shows this harness to others on the host, of any user, for as long as it lives.
class Presence {
public:
    Presence();

    /// The process ids of the others.
    [[nodiscard]] static std::vector<pid_t> others();

private:
    Descriptor socket_;
};

}  // namespace layerbench
