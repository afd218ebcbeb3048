#include "probe/shim/accounts.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "probe/shim/ledger.hpp"

namespace layerbench::shim {
namespace {

constinit Counters own_counters{};  // Until the ledger is mapped, and when there is none.
constinit Ledger* ledger = nullptr;
constinit bool bypassed = false;
constinit std::array<char, PATH_MAX> folder{};
constinit thread_local std::uint64_t thread_allocations = 0;
constinit thread_local bool unwinding = false;

Counters& counters() {
    return ledger != nullptr ? ledger->counters : own_counters;
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* argument) {
    auto& trace = *static_cast<Trace*>(argument);
    if (trace.depth == trace.frames.size()) return _URC_END_OF_STACK;
    trace.frames[trace.depth++] = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

void add_trace(const void* block, std::size_t bytes) {
    const std::uint64_t index = ledger->traces_made.fetch_add(1, std::memory_order_relaxed);
    if (index >= ledger->traces.size()) return;
    Trace& trace = ledger->traces[index];
    trace.process = ::getpid();
    trace.bytes = bytes;
    trace.block = address_of(block);
    unwinding = true;
    _Unwind_Backtrace(add_frame, &trace);
    unwinding = false;
}

bool is_ours(void* address) {
    Dl_info theirs{};
    Dl_info ours{};
    return ::dladdr(address, &theirs) != 0 && ::dladdr(&ledger, &ours) != 0 &&
           theirs.dli_fbase == ours.dli_fbase;
}

// A definition in the program itself comes before any preloaded one. Its malloc is tried rather than
// located, because a program that only takes malloc's address seems to define it.
bool program_has_own_allocator() {
    const std::uint64_t before = thread_allocations;
    void* block = reinterpret_cast<void* (*)(std::size_t)>(::dlsym(RTLD_DEFAULT, "malloc"))(1);
    reinterpret_cast<void (*)(void*)>(::dlsym(RTLD_DEFAULT, "free"))(block);
    if (thread_allocations == before) return true;
    --own_counters.allocations;
    --own_counters.bytes;
    return !is_ours(::dlsym(RTLD_DEFAULT, "_Znwm"));
}

void map_ledger() {
    std::array<char, PATH_MAX + 32> path{};
    std::snprintf(path.data(), path.size(), "%s/%s", folder.data(), ledger_name);
    const int file = ::open(path.data(), O_RDWR | O_CLOEXEC);
    if (file < 0) return;
    void* memory = ::mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ::close(file);
    if (memory == MAP_FAILED) return;
    ledger = static_cast<Ledger*>(memory);
    ledger->counters.allocations += own_counters.allocations;
    ledger->counters.bytes += own_counters.bytes;
    ledger->counters.live_bytes += own_counters.live_bytes;
}

// The ledger is mapped only where every allocation will be seen: the harness takes that as proof.
__attribute__((constructor)) void start() {
    if (const char* named = std::getenv(folder_variable))
        std::snprintf(folder.data(), folder.size(), "%s", named);
    bypassed = program_has_own_allocator();
    if (!bypassed && folder[0] != '\0') map_ledger();
    ::pthread_atfork(nullptr, nullptr, [] { own_counters.allocations = own_counters.bytes = 0; });
}

__attribute__((destructor)) void print_total() {
    if (folder[0] != '\0') return;
    std::array<char, 160> line{};
    const int length =
        bypassed
            ? std::snprintf(line.data(), line.size(),
                            "layerbench: process %d has its own allocator, and was not counted\n", ::getpid())
            : std::snprintf(line.data(), line.size(),
                            "layerbench: process %d made %" PRIu64 " allocations of %" PRIu64 " bytes\n",
                            ::getpid(), own_counters.allocations.load(), own_counters.bytes.load());
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), length);
}

}  // namespace

void* count_allocation(void* block, std::size_t bytes) {
    if (block == nullptr || bypassed) return block;
    counters().live_bytes.fetch_add(static_cast<std::int64_t>(usable_size(block)), std::memory_order_relaxed);
    if (unwinding) return block;
    ++thread_allocations;
    counters().allocations.fetch_add(1, std::memory_order_relaxed);
    counters().bytes.fetch_add(bytes, std::memory_order_relaxed);
    if (ledger != nullptr && ledger->tracing.load(std::memory_order_relaxed)) add_trace(block, bytes);
    return block;
}

void count_release(std::uintptr_t block, std::size_t usable_bytes) {
    counters().live_bytes.fetch_sub(static_cast<std::int64_t>(usable_bytes), std::memory_order_relaxed);
    if (ledger == nullptr || block == 0 || !ledger->tracing_releases.load(std::memory_order_relaxed)) return;
    const std::uint64_t index = ledger->releases_made.fetch_add(1, std::memory_order_relaxed);
    if (index < ledger->releases.size())
        ledger->releases[index] = {::getpid(), static_cast<std::uint32_t>(ledger->traces_made.load()), block};
}

std::size_t usable_size(void* block) {
    return block == nullptr || bypassed ? 0 : ::malloc_usable_size(block);
}

std::uint64_t allocations_by_this_thread() {
    return thread_allocations;
}

const char* probe_folder() {
    return folder.data();
}

}  // namespace layerbench::shim
