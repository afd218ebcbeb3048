#include "harness/measure/counts/shim.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "harness/measure/counts/counters.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr unsigned trial_requests = 10;

/// Why the shim does not count in this process; empty if it does, or if the process has ended.
std::string why_unseen(pid_t process) {
    const auto maps = try_read(fmt::format("/proc/{}/maps", process));
    if (!maps && errno == EACCES) return "cannot be inspected: run layerbench as its user";
    if (!maps || maps->empty() || maps->find(shim::ledger_name) != std::string::npos) return {};
    return maps->find(shim::library_name) == std::string::npos
               ? "did not load the shim, as a static or setuid program does not: link it dynamically"
               : "has its own malloc or operator new, or runs as another user: build it with the usual "
                 "allocator";
}

void require_seen(pid_t process, const std::string& role) {
    if (const std::string reason = why_unseen(process); !reason.empty())
        throw Uncountable{role + " " + reason};
}

std::optional<Duration> cpu_of_process(pid_t process) {
    const auto clock = cpu_clock_of(process);
    return clock ? read_clock(*clock) : std::nullopt;
}

/// A worker is a process that starts with a connection, or that runs for most requests.
void require_workers_seen(Server& server) {
    const std::string helper_role = "a process that works on the requests";
    const std::vector<pid_t> before = server.tree().processes();
    loadgen::Transport connection;
    connection.open(server.endpoint());
    server.tree().settle(100ms);
    std::map<pid_t, unsigned> times_woken;
    for (const pid_t process : server.tree().processes()) {
        if (why_unseen(process).empty()) continue;
        if (std::ranges::count(before, process) == 0) require_seen(process, helper_role);
        times_woken[process];
    }
    connection.finish();
    Pacer pacer{server};
    for (unsigned i = 0; i < trial_requests && !times_woken.empty(); ++i) {
        std::map<pid_t, std::optional<Duration>> cpu;
        for (const auto& [process, times] : times_woken) cpu[process] = cpu_of_process(process);
        pacer.send(1);
        for (auto& [process, times] : times_woken) times += cpu_of_process(process) != cpu[process] ? 1 : 0;
    }
    for (const auto& [process, times] : times_woken) {
        if (times > trial_requests / 2) require_seen(process, helper_role);
    }
}

}  // namespace

Shim::Shim()
    : library_{::open(helper_file(shim::library_name).c_str(), O_RDONLY | O_CLOEXEC), "opening the shim"} {
    const fs::path path = folder_ / shim::ledger_name;
    const Descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                          "creating " + path.string()};
    ::fchmod(file.get(), 0666);  // For a container's user.
    // Taken now, since a full disk would otherwise show as SIGBUS in the server.
    if ((errno = ::posix_fallocate(file.get(), 0, sizeof(shim::Ledger))) != 0)
        throw_errno("creating " + path.string());
    void* memory = ::mmap(nullptr, sizeof(shim::Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory == MAP_FAILED) throw_errno("mapping " + path.string());
    ledger_ = static_cast<shim::Ledger*>(memory);
}

Shim::~Shim() {
    ::munmap(ledger_, sizeof(shim::Ledger));
}

Instrument Shim::instrument(const Subject& subject) const {
    const std::string& sanitizer = subject.traits.build.sanitizer;
    if (!sanitizer.empty() && sanitizer != "UndefinedBehaviorSanitizer") {
        throw Uncountable{sanitizer + " has its own allocator: measure a release build"};
    }
    // The loader splits the list at spaces and colons, and has no escape.
    std::string preload = helper_file(shim::library_name);
    if (preload.find_first_of(" :") != std::string::npos)
        preload = fmt::format("/proc/{}/fd/{}", ::getpid(), library_.get());
    Environment inherited = subject.spec.environment;
    if (const ImageSpec& image = subject.spec.image; subject.spec.is_image()) {
        if (subject.traits.build.uses_musl) throw Uncountable{"the shim needs glibc, and the image has musl"};
        preload = folder_ / shim::library_name;
        fs::copy_file(helper_file(shim::library_name), preload, fs::copy_options::skip_existing);
        inherited.insert(image.service.environment.begin(), image.service.environment.end());
        inherited.insert(image.pinned->environment.begin(), image.pinned->environment.end());
    } else if (const char* ours = std::getenv("LD_PRELOAD")) {
        inherited.insert({"LD_PRELOAD", ours});
    }
    if (inherited.contains("LD_PRELOAD")) preload += ":" + inherited.at("LD_PRELOAD");
    return {.environment = {{"LD_PRELOAD", preload}, {shim::folder_variable, folder_}}, .folders = {folder_}};
}

void Shim::require_sight_of(Server& server) const {
    const auto serving = server.serving_processes();
    if (serving.empty())
        throw Uncountable{"the process that serves cannot be inspected: run layerbench as its user"};
    for (const pid_t process : serving) require_seen(process, "the server");
    require_workers_seen(server);
    if (ledger_->has_unseen_library)
        throw Uncountable{
            "the server loads a library with RTLD_DEEPBIND, which goes round the shim: load it without"};
}

void require_usual_allocator(const BuildTraits& build, bool saw_allocations) {
    if (!build.runtime.empty()) return;
    if (build.operator_new == OperatorNew::replaced)
        throw Uncountable{"the server has its own operator new: build it with the usual allocator"};
    if (build.operator_new == OperatorNew::unknown && !saw_allocations) {
        throw Uncountable{
            "the C++ library is linked into the server, which has no symbols, so a count of 0 proves "
            "nothing: keep its symbols, or link that library dynamically"};
    }
}

std::string caveat_for(const BuildTraits& build) {
    if (!build.runtime.empty())
        return fmt::format(
            "It runs on {}, which has a heap of its own. Only calls of malloc are counted as allocations.",
            build.runtime);
    if (build.operator_new != OperatorNew::unknown) return {};
    return "The C++ library is linked into it, and it has no symbols. If it has its own operator new, only "
           "that one's calls of malloc are counted.";
}

}  // namespace layerbench
