#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// The file through which the allocation shim publishes its counts. The harness creates it, and
// every process of the server maps it, so threads and forks all add to the same counters.
namespace layerbench::shim {

inline constexpr const char* library_name = "liblayerbench-allocations.so";
inline constexpr const char* folder_variable = "LAYERBENCH_PROBE_DIR";
inline constexpr const char* ledger_name = "allocations.ledger";

struct Counters {
    std::atomic<std::uint64_t> allocations;
    std::atomic<std::uint64_t> bytes;      ///< As asked for.
    std::atomic<std::int64_t> live_bytes;  ///< As the allocator rounded them.
};

struct Trace {
    std::int32_t process;
    std::uint32_t depth;
    std::uint64_t bytes;
    std::uintptr_t block;
    std::array<std::uintptr_t, 46> frames;  ///< Return addresses, innermost first.
};

struct Release {
    std::int32_t process;
    std::uint32_t traces_before;
    std::uintptr_t block;
};

struct Ledger {
    Counters counters;
    std::atomic<bool> tracing;               ///< Set by the harness.
    std::atomic<std::uint64_t> traces_made;  ///< May pass the capacity; those beyond it are lost.
    std::array<Trace, 32'768> traces;
    std::atomic<bool> tracing_releases;  ///< Set by the harness.
    std::atomic<std::uint64_t> releases_made;
    std::array<Release, 131'072> releases;
};

}  // namespace layerbench::shim
