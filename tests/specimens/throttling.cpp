// Preloaded, it shows layerbench a cgroup whose CPU quota throttles it all the time.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <ctime>

namespace {

int file_with(const char* text, long number) {
    const int file = ::memfd_create("cgroup", MFD_CLOEXEC);
    ::dprintf(file, "%s%ld\n", text, number);
    ::lseek(file, 0, SEEK_SET);
    return file;
}

}  // namespace

extern "C" int open(const char* path, int flags, ...) {
    if (std::strcmp(program_invocation_short_name, "layerbench") == 0) {
        timespec now{};
        ::clock_gettime(CLOCK_MONOTONIC, &now);
        if (std::strcmp(path, "/proc/self/cgroup") == 0) return file_with("0::/box", 1);
        if (std::strcmp(path, "/sys/fs/cgroup/box1/cpu.max") == 0) return file_with("150000 ", 100'000);
        if (std::strcmp(path, "/sys/fs/cgroup/box1/cpu.stat") == 0)
            return file_with("throttled_usec ", now.tv_sec * 1'000'000 + now.tv_nsec / 1000);
    }
    std::va_list rest;
    va_start(rest, flags);
    const int file = ::openat(AT_FDCWD, path, flags, va_arg(rest, mode_t));
    va_end(rest);
    return file;
}
