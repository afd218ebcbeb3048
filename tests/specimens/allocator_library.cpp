// Allocates in every way there is, TIMES times: once as the library loads, and again when called.

#include <malloc.h>

#include <cstdlib>
#include <new>

void allocate_every_way() {
    constexpr std::align_val_t alignment{64};
    for (long i = std::atol(std::getenv("TIMES")); i > 0; --i) {
        std::free(std::realloc(std::malloc(8), 4096));
        std::free(std::calloc(2, 8));
        std::free(::reallocarray(nullptr, 2, 8));
        std::free(std::aligned_alloc(64, 64));
        std::free(::memalign(64, 8));
        std::free(::valloc(8));
        std::free(::pvalloc(8));
        if (void* block = nullptr; ::posix_memalign(&block, 64, 8) == 0) std::free(block);
        ::operator delete(::operator new(8));
        ::operator delete[](::operator new[](8));
        ::operator delete(::operator new(8, std::nothrow));
        ::operator delete[](::operator new[](8, std::nothrow));
        ::operator delete(::operator new(64, alignment), alignment);
        ::operator delete[](::operator new[](64, alignment), alignment);
        ::operator delete(::operator new(64, alignment, std::nothrow), alignment);
        ::operator delete[](::operator new[](64, alignment, std::nothrow), alignment);
    }
}

__attribute__((constructor)) static void allocate_while_loading() {
    allocate_every_way();
}
