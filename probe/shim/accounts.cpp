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

struct Unwound {
    decltype(CallStack::frames) frames;
    std::uint32_t depth = 0;
    std::uint64_t hash = 0;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* argument) {
    auto& stack = *static_cast<Unwound*>(argument);
    if (stack.depth == stack.frames.size()) return _URC_END_OF_STACK;
    const std::uintptr_t address = stack.frames[stack.depth++] = _Unwind_GetIP(context);
    stack.hash = (stack.hash ^ stack.hash >> 29U ^ address) * 0x9E3779B97F4A7C15U;
    return _URC_NO_REASON;
}

/// Finds the caller's stack in the ledger's hash table, or adds it.
__attribute__((noinline)) std::uint32_t slot_of_this_stack() {
    Unwound unwound;
    unwinding = true;
    _Unwind_Backtrace(add_frame, &unwound);
    unwinding = false;
    const std::uint64_t hash = unwound.hash | 1U;
    for (auto place = static_cast<std::uint32_t>(hash >> 40U);; ++place) {
        const auto slot = static_cast<std::uint32_t>(place % ledger->stacks.size());
        if (slot == no_stack) continue;
        CallStack& stack = ledger->stacks[slot];
        std::uint64_t held = stack.hash.load();
        if (held == 0 && ledger->stacks_used.load() >= ledger->slots_in_order.size()) return no_stack;
        if (held == 0 && stack.hash.compare_exchange_strong(held, hash)) {
            stack.process = ::getpid();
            stack.depth = unwound.depth;
            stack.frames = unwound.frames;
            const std::uint32_t order = ledger->stacks_used++;
            if (order < ledger->slots_in_order.size()) ledger->slots_in_order[order] = slot;
            return slot;
        }
        if (held == hash) return slot;
    }
}

void add_to_ledger(const void* block, std::size_t bytes) {
    const std::uint32_t slot =
        ledger->taking_stacks.load(std::memory_order_relaxed) ? slot_of_this_stack() : no_stack;
    ledger->stacks[slot].bytes.fetch_add(bytes, std::memory_order_relaxed);
    ledger->stacks[slot].allocations.fetch_add(1, std::memory_order_relaxed);
    if (!ledger->tracing.load(std::memory_order_relaxed)) return;
    const std::uint64_t index = ledger->traces_made.fetch_add(1, std::memory_order_relaxed);
    if (index < ledger->traces.size()) ledger->traces[index] = {::getpid(), slot, bytes, address_of(block)};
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
    if (ledger != nullptr) add_to_ledger(block, bytes);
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
    // tcmalloc allocates the first time that it is asked.
    static constinit thread_local volatile bool is_asking = false;
    if (block == nullptr || bypassed || is_asking) return 0;
    is_asking = true;
    const std::size_t bytes = ::malloc_usable_size(block);
    is_asking = false;
    return bytes;
}

std::uint64_t allocations_by_this_thread() {
    return thread_allocations;
}

const char* probe_folder() {
    return folder.data();
}

// dlopen searches the paths of whoever called it, so this must leave by a jump, which -O2 makes of it.
LAYERBENCH_EXPORT void* dlopen(const char* file, int mode) noexcept {
    if ((mode & RTLD_DEEPBIND) != 0 && ledger != nullptr) ledger->has_unseen_library = true;
    return next_definition<void*(const char*, int)>("dlopen")(file, mode);
}

}  // namespace layerbench::shim
