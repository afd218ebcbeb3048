#include "sampler.hpp"

#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "../resources.hpp"

namespace layerbench::probe {
namespace {

rusage own_usage() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage;
}

std::optional<std::uint64_t> count_descriptors() {
    // From Linux 6.2 the folder's size is the count, which spares walking it.
    struct stat status {};
    if (::stat("/proc/self/fd", &status) == 0 && status.st_size > 0) return status.st_size;
    DIR* folder = ::opendir("/proc/self/fd");
    if (folder == nullptr) return std::nullopt;
    std::uint64_t entries = 0;
    while (::readdir(folder) != nullptr) ++entries;
    ::closedir(folder);
    return entries - 3;  // ".", "..", and the descriptor that reads them.
}

}  // namespace

ProcessSample Sampler::process() {
    const ResourceReading reading = read_resources();
    const rusage usage = own_usage();
    return {reading.user_ns,
            reading.kernel_ns,
            reading.resident_bytes,
            count_descriptors(),
            static_cast<std::uint64_t>(usage.ru_nvcsw),
            static_cast<std::uint64_t>(usage.ru_nivcsw)};
}

HeapSample Sampler::heap(const Intake& intake) {
    HeapSample sample;
    const rusage usage = own_usage();
    sample.page_faults = static_cast<std::uint64_t>(usage.ru_minflt + usage.ru_majflt);
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
    // Under another allocator glibc's heap stays empty, which must not read as a heap of no size.
    if (const auto heap = ::mallinfo2(); heap.arena != 0) {
        sample.size_bytes = heap.arena + heap.hblkhd;
        sample.used_bytes = heap.uordblks + heap.hblkhd;
    }
#endif
    if (const std::uint64_t count = intake.allocations.load(std::memory_order_relaxed); count != 0) {
        sample.allocations = count;
        sample.allocated_bytes = intake.allocated_bytes.load(std::memory_order_relaxed);
    }
    return sample;
}

ReactorSample Sampler::reactor(const Reactor& reactor, const Clock& clock) {
    ReactorSample sample;
    if (timespec cpu{}; reactor.cpu_clock_ && ::clock_gettime(*reactor.cpu_clock_, &cpu) == 0) {
        sample.cpu_ns = cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec;
    }
    const std::uint64_t closed = reactor.closed_.load(std::memory_order_acquire);
    sample.accepted_connections = reactor.opened_.load(std::memory_order_relaxed);
    sample.open_connections = sample.accepted_connections - std::min(closed, sample.accepted_connections);
    sample.requests = reactor.requests_.load(std::memory_order_relaxed);
    if (const Ticks beat = reactor.last_beat_.load(std::memory_order_relaxed); beat != 0) {
        sample.since_beat_ns = clock.between(beat, clock.now()).count();
    }
    return sample;
}

}  // namespace layerbench::probe
