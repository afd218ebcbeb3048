#include <dlfcn.h>

#include <cstddef>
#include <new>
#include <thread>

void allocate_every_way();

int main(int argc, char** /*argv*/) {  // NOLINT(bugprone-exception-escape)
    allocate_every_way();
    std::thread{allocate_every_way}.join();
    if (::dlsym(RTLD_DEFAULT, "no_such_symbol") != nullptr) return 1;  // A failed dlsym allocates.
    try {
        ::operator delete(::operator new (std::size_t{1} << (61 + argc)));
    } catch (const std::bad_alloc&) {
        return 0;  // The exception came through the shim.
    }
    return 1;
}
