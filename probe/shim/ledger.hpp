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

/// The allocations that were made from one call stack.
struct CallStack {
    std::atomic<std::uint64_t> hash;  ///< Zero while the slot is free.
    std::atomic<std::uint64_t> allocations;
    std::atomic<std::uint64_t> bytes;
    std::int32_t process;  ///< The first that had it.
    std::uint32_t depth;
    std::array<std::uintptr_t, 46> frames;  ///< Return addresses, innermost first.
};

/// The slot of the allocations whose stack was not taken, or found no room.
inline constexpr std::uint32_t no_stack = 0;

/// One block.
struct Trace {
    std::int32_t process;
    std::uint32_t stack;
    std::uint64_t bytes;
    std::uintptr_t block;
};

struct Release {
    std::int32_t process;
    std::uint32_t traces_before;
    std::uintptr_t block;
};

struct Ledger {
    Counters counters;
    std::atomic<bool> has_unseen_library;  ///< One was loaded with RTLD_DEEPBIND, and calls malloc directly.

    std::atomic<bool> taking_stacks;  ///< Set by the harness.
    std::array<CallStack, 8192> stacks;
    std::atomic<std::uint32_t> stacks_used;
    std::array<std::atomic<std::uint32_t>, 6144> slots_in_order;  ///< Of the stacks, as they were first seen.

    std::atomic<bool> tracing;               ///< Set by the harness.
    std::atomic<std::uint64_t> traces_made;  ///< May pass the capacity; those beyond it are lost.
    std::array<Trace, 32'768> traces;
    std::atomic<bool> tracing_releases;  ///< Set by the harness.
    std::atomic<std::uint64_t> releases_made;
    std::array<Release, 131'072> releases;
};

}  // namespace layerbench::shim
