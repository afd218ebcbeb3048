// Every form of operator new and delete. The standard library's call malloc and free, but those of
// jemalloc and its kind do not, so each wrapper counts unless something beneath it has.
//
// They are defined by their mangled names, which keeps the C++ library out of C programs. No form
// has more than three arguments, all in integer registers, so one signature passes any of them on.

#include <atomic>
#include <cstdlib>

#include "probe/shim/accounts.hpp"

namespace layerbench::shim {
namespace {

using Word = std::uintptr_t;
using New = void*(std::size_t, Word, Word);
using Delete = void(void*, Word, Word);

/// Null while the C++ library is out of sight, as when a C program has loaded a plug-in.
template <typename Function>
Function* look_up(std::atomic<Function*>& known, const char* name) {
    if (known.load(std::memory_order_relaxed) == nullptr)
        known.store(next_definition<Function>(name), std::memory_order_relaxed);
    return known.load(std::memory_order_relaxed);
}

void* allocate(New* next, bool aligned, std::size_t bytes, Word second, Word third) {
    if (next == nullptr) return aligned ? std::aligned_alloc(second, bytes) : std::malloc(bytes);
    const std::uint64_t before = allocations_by_this_thread();
    void* block = next(bytes, second, third);
    return allocations_by_this_thread() == before ? count_allocation(block, bytes) : block;
}

void release(Delete* next, void* block, Word second, Word third) {
    if (next == nullptr) return std::free(block);
    if (block != block_being_deleted) count_release(address_of(block), usable_size(block));
    block_being_deleted = block;
    next(block, second, third);
    block_being_deleted = nullptr;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the * is part of a type.
#define LAYERBENCH_NEW(name, aligned)                                          \
    LAYERBENCH_EXPORT void* name(std::size_t bytes, Word second, Word third) { \
        static constinit std::atomic<New*> next{nullptr};                      \
        return allocate(look_up(next, #name), aligned, bytes, second, third);  \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define LAYERBENCH_DELETE(name)                                         \
    LAYERBENCH_EXPORT void name(void* block, Word second, Word third) { \
        static constinit std::atomic<Delete*> next{nullptr};            \
        release(look_up(next, #name), block, second, third);            \
    }

LAYERBENCH_NEW(_Znwm, false)
LAYERBENCH_NEW(_Znam, false)
LAYERBENCH_NEW(_ZnwmRKSt9nothrow_t, false)
LAYERBENCH_NEW(_ZnamRKSt9nothrow_t, false)
LAYERBENCH_NEW(_ZnwmSt11align_val_t, true)
LAYERBENCH_NEW(_ZnamSt11align_val_t, true)
LAYERBENCH_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, true)
LAYERBENCH_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, true)

LAYERBENCH_DELETE(_ZdlPv)
LAYERBENCH_DELETE(_ZdaPv)
LAYERBENCH_DELETE(_ZdlPvm)
LAYERBENCH_DELETE(_ZdaPvm)
LAYERBENCH_DELETE(_ZdlPvRKSt9nothrow_t)
LAYERBENCH_DELETE(_ZdaPvRKSt9nothrow_t)
LAYERBENCH_DELETE(_ZdlPvSt11align_val_t)
LAYERBENCH_DELETE(_ZdaPvSt11align_val_t)
LAYERBENCH_DELETE(_ZdlPvmSt11align_val_t)
LAYERBENCH_DELETE(_ZdaPvmSt11align_val_t)
LAYERBENCH_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
LAYERBENCH_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)

}  // namespace layerbench::shim
