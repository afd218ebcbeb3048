#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

#define LAYERBENCH_EXPORT extern "C" __attribute__((visibility("default")))

// Nothing in the shim may allocate, throw, or count on a constructor having run.
namespace layerbench::shim {

/// Records a successful allocation, and returns `block`.
void* count_allocation(void* block, std::size_t bytes);

/// Call with what `usable_size` said of a block before it was freed.
void count_release(std::uintptr_t block, std::size_t usable_bytes);

inline std::uintptr_t address_of(const void* block) {
    return reinterpret_cast<std::uintptr_t>(block);
}

/// Zero for null, and in a process whose allocations are not counted.
std::size_t usable_size(void* block);

/// Lets a wrapper see whether the function it called has counted already.
std::uint64_t allocations_by_this_thread();

/// The block that an operator delete further up this thread's stack has already counted.
inline constinit thread_local void* block_being_deleted = nullptr;

/// The folder that the harness named; empty when the shim is used alone.
const char* probe_folder();

/// The definition that ours hides: the C library's, or that of the user's own LD_PRELOAD.
template <typename Function>
Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

}  // namespace layerbench::shim
