// An allocator inside the program, which no preloaded library can get in front of.

#include <cstddef>

extern "C" {

void* __libc_malloc(std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) {
    return __libc_malloc(bytes);
}

void free(void* block) {
    __libc_free(block);
}
}
