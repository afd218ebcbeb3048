// The malloc family. Each function counts, and hands the work to the allocator that would have had it.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "probe/shim/accounts.hpp"

namespace layerbench::shim {
namespace {

using std::size_t;

struct Allocator {
    void* (*malloc)(size_t);
    void* (*calloc)(size_t, size_t);
    void* (*realloc)(void*, size_t);
    void (*free)(void*);
    void* (*aligned_alloc)(size_t, size_t);
    void* (*memalign)(size_t, size_t);
    int (*posix_memalign)(void**, size_t, size_t);
    void* (*valloc)(size_t);
};

constinit Allocator next{};
constinit bool resolving = false;

// dlsym may allocate while it finds the allocator. Those few blocks come from here, and stay.
alignas(16) constinit std::array<char, 8192> bootstrap{};
constinit size_t bootstrap_used = 0;

void* bootstrap_block(size_t bytes) {
    if (bytes > bootstrap.size() - bootstrap_used) return nullptr;
    void* block = &bootstrap[bootstrap_used];
    bootstrap_used += (bytes + 15) / 16 * 16;
    return block;
}

bool is_bootstrap(const void* block) {
    return block >= bootstrap.begin() && block < bootstrap.end();
}

template <typename Function>
void resolve(Function*& function, const char* name) {
    function = next_definition<Function>(name);
}

/// False only inside dlsym. The first call comes before a second thread can exist, since starting
/// one allocates.
bool ready() {
    if (next.valloc != nullptr) return true;
    if (resolving) return false;
    resolving = true;
    resolve(next.malloc, "malloc");
    resolve(next.calloc, "calloc");
    resolve(next.realloc, "realloc");
    resolve(next.free, "free");
    resolve(next.aligned_alloc, "aligned_alloc");
    resolve(next.memalign, "memalign");
    resolve(next.posix_memalign, "posix_memalign");
    resolve(next.valloc, "valloc");
    return true;
}

}  // namespace

LAYERBENCH_EXPORT void* malloc(size_t bytes) noexcept {
    return ready() ? count_allocation(next.malloc(bytes), bytes) : bootstrap_block(bytes);
}

LAYERBENCH_EXPORT void* calloc(size_t count, size_t bytes) noexcept {
    return ready() ? count_allocation(next.calloc(count, bytes), count * bytes)
                   : bootstrap_block(count * bytes);
}

LAYERBENCH_EXPORT void* realloc(void* block, size_t bytes) noexcept {
    if (is_bootstrap(block) || !ready()) {
        void* moved = malloc(bytes);
        const auto* old = static_cast<const char*>(block);
        if (moved != nullptr && old != nullptr)
            std::memmove(moved, old, std::min<size_t>(bytes, bootstrap.cend() - old));
        return moved;
    }
    const std::uintptr_t address = address_of(block);
    const size_t before = usable_size(block);
    void* moved = next.realloc(block, bytes);
    if (moved != nullptr || bytes == 0) count_release(address, before);
    return count_allocation(moved, bytes);
}

LAYERBENCH_EXPORT void free(void* block) noexcept {
    if (block == nullptr || is_bootstrap(block) || !ready()) return;
    if (block != block_being_deleted) count_release(address_of(block), usable_size(block));
    next.free(block);
}

LAYERBENCH_EXPORT void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
    return ready() ? count_allocation(next.aligned_alloc(alignment, bytes), bytes) : nullptr;
}

LAYERBENCH_EXPORT void* memalign(size_t alignment, size_t bytes) noexcept {
    return ready() ? count_allocation(next.memalign(alignment, bytes), bytes) : nullptr;
}

LAYERBENCH_EXPORT int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
    ready();
    const int error = next.posix_memalign(block, alignment, bytes);
    if (error == 0) count_allocation(*block, bytes);
    return error;
}

LAYERBENCH_EXPORT void* valloc(size_t bytes) noexcept {
    return ready() ? count_allocation(next.valloc(bytes), bytes) : nullptr;
}

// By way of valloc: jemalloc has no pvalloc, and could not size a block from glibc's.
LAYERBENCH_EXPORT void* pvalloc(size_t bytes) noexcept {
    const auto page = static_cast<size_t>(::getpagesize());
    const size_t whole_pages = std::max(bytes, (bytes + page - 1) / page * page);
    return ready() ? count_allocation(next.valloc(whole_pages), bytes) : nullptr;
}

}  // namespace layerbench::shim
