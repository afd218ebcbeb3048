#include "tests/support/counting_new.hpp"

#include <cstdlib>
#include <new>

namespace {
thread_local layerbench::testing::Allocated so_far;
}

layerbench::testing::Allocated layerbench::testing::allocated() {
    return so_far;
}

#ifdef LAYERBENCH_CLANG_TSAN

// This runtime has an operator new that cannot be replaced, and it offers hooks instead.
#include <sanitizer/allocator_interface.h>

const int hooked = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void*, std::size_t bytes) {
        so_far = {so_far.blocks + 1, so_far.bytes + bytes};
    },
    [](const volatile void*) {});

#else

void* operator new(std::size_t bytes, const std::nothrow_t& /*unused*/) noexcept {
    so_far = {so_far.blocks + 1, so_far.bytes + bytes};
    return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(std::size_t bytes) {
    void* block = operator new(bytes, std::nothrow);
    if (block == nullptr) throw std::bad_alloc{};
    return block;
}

void operator delete(void* block) noexcept {
    std::free(block);
}
void operator delete(void* block, std::size_t /*bytes*/) noexcept {
    std::free(block);
}

#endif
