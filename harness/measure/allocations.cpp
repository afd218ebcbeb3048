#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/sites.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/measure/counters.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/symbols.hpp"
#include "harness/measure/windows.hpp"
#include "harness/system/installation.hpp"
#include "probe/shim/ledger.hpp"

namespace layerbench {
namespace {

constexpr unsigned requests_per_window = 300;

/// The ledger, and the environment that makes a server's processes write to it.
class Shim {
public:
    Shim()
        : library_{::open(helper_file(shim::library_name).c_str(), O_RDONLY | O_CLOEXEC),
                   "opening the shim"} {
        const fs::path path = folder_.path() / shim::ledger_name;
        const Descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                              "creating " + path.string()};
        // Taken now, since a full disk would otherwise show as SIGBUS in the server.
        if ((errno = ::posix_fallocate(file.get(), 0, sizeof(shim::Ledger))) != 0)
            throw_errno("creating " + path.string());
        void* memory =
            ::mmap(nullptr, sizeof(shim::Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
        if (memory == MAP_FAILED) throw_errno("mapping " + path.string());
        ledger_ = static_cast<shim::Ledger*>(memory);
    }
    Shim(Shim&&) = delete;
    ~Shim() { ::munmap(ledger_, sizeof(shim::Ledger)); }

    [[nodiscard]] shim::Ledger& ledger() const { return *ledger_; }

    [[nodiscard]] Instrument instrument(const Subject& subject) const {
        const std::string& sanitizer = subject.traits.build.sanitizer;
        if (!sanitizer.empty() && sanitizer != "UndefinedBehaviorSanitizer") {
            throw Uncountable{sanitizer + " has its own allocator: measure a release build"};
        }
        // The loader splits the list at spaces and colons, and has no escape.
        std::string preload = helper_file(shim::library_name);
        if (preload.find_first_of(" :") != std::string::npos)
            preload = fmt::format("/proc/{}/fd/{}", ::getpid(), library_.get());
        const auto own = subject.spec.environment.find("LD_PRELOAD");
        const char* theirs =
            own != subject.spec.environment.end() ? own->second.c_str() : std::getenv("LD_PRELOAD");
        if (theirs != nullptr) preload += fmt::format(":{}", theirs);
        return {.environment = {{"LD_PRELOAD", preload}, {shim::folder_variable, folder_.path()}}};
    }

private:
    ScratchDir folder_;
    Descriptor library_;
    shim::Ledger* ledger_ = nullptr;
};

/// A count of zero means nothing unless the shim is in every process that serves.
void require_shim_in(const Server& server) {
    const auto serving = server.serving_processes();
    if (serving.empty())
        throw Uncountable{"the process that serves cannot be inspected: run layerbench as its user"};
    for (const pid_t process : serving) {
        const std::string maps = try_read(fmt::format("/proc/{}/maps", process)).value_or("");
        if (maps.find(shim::ledger_name) != std::string::npos) continue;
        throw Uncountable{maps.find(shim::library_name) == std::string::npos
                              ? "the server did not load the shim, as a static or setuid program does not: "
                                "link it dynamically"
                              : "the server has its own malloc or operator new, or runs as another user: "
                                "build it with the usual allocator"};
    }
}

std::vector<double> allocations_under_load(Server& server, const shim::Counters& counters) {
    BuiltinLoad load{server};
    const auto total = [&] {
        server.tree().settle(50ms);
        return static_cast<double>(counters.allocations);
    };
    load.run({.time = 40ms});
    std::vector<double> windows;
    for (int i = 0; i < 3; ++i) {
        const double before = total();
        const auto requests = static_cast<double>(load.run({.time = 50ms}).requests);
        windows.push_back((total() - before) / requests);
    }
    return windows;
}

std::vector<const shim::Trace*> traces_in(const shim::Ledger& ledger) {
    if (ledger.traces_made > ledger.traces.size() || ledger.releases_made > ledger.releases.size())
        throw Uncountable{"a request makes more allocations than can be traced"};
    std::vector<const shim::Trace*> traces;
    for (std::size_t i = 0; i < ledger.traces_made; ++i) traces.push_back(&ledger.traces[i]);
    return traces;
}

std::vector<const shim::Trace*> never_freed(const shim::Ledger& ledger) {
    std::vector<const shim::Trace*> traces = traces_in(ledger);
    // An address is used again and again, so a trace was freed if its address ever was after it.
    std::map<std::pair<std::int32_t, std::uintptr_t>, std::uint32_t> last_release;
    for (const shim::Release& release : std::span{ledger.releases.data(), ledger.releases_made}) {
        std::uint32_t& last = last_release[{release.process, release.block}];
        last = std::max(last, release.traces_before);
    }
    std::erase_if(traces, [&](const shim::Trace* trace) {
        return last_release[{trace->process, trace->block}] > trace - ledger.traces.data();
    });
    return traces;
}

/// The traced processes must still be running.
std::vector<Site> sites_of(const std::vector<const shim::Trace*>& traces, const Subject& subject,
                           unsigned requests) {
    Symbols symbols;
    const auto frames_of = [](const shim::Trace* trace) {
        return std::span{trace->frames}.first(std::min<std::size_t>(trace->depth, trace->frames.size()));
    };
    for (const shim::Trace* trace : traces) symbols.want(trace->process, frames_of(trace));
    symbols.resolve();
    const auto checkout = subject.placeholders.find("checkout");
    SiteTally tally{checkout == subject.placeholders.end() ? fs::current_path().string() : checkout->second};
    for (const shim::Trace* trace : traces)
        tally.add(symbols.stack(trace->process, frames_of(trace)), trace->bytes);
    return tally.per_request(requests);
}

}  // namespace

void count_allocations(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    const Shim shim;
    const shim::Counters& counters = shim.ledger().counters;
    const auto running = launcher.start(subject, shim.instrument(subject));
    Server& server = *running;
    require_shim_in(server);
    {
        Pacer pacer{server};
        into.counts[Counter::allocations] = count_in_windows(pacer, requests_per_window, [&] {
            return Totals{
                {key_of(Metric::allocations_per_request), static_cast<double>(counters.allocations)},
                {key_of(Metric::allocated_bytes_per_request), static_cast<double>(counters.bytes)},
                {key_of(Metric::unfreed_bytes_per_request), static_cast<double>(counters.live_bytes)}};
        });
    }
    into.repeats[Metric::loaded_allocations_per_request] = allocations_under_load(server, counters);
}

double allocations_in(const ServerSamples& samples) {
    const Run run = analyse({.servers = {samples}}, {}).run;
    return value_of(run.servers[0].metrics, Metric::allocations_per_request).value_or(0);
}

void trace_allocation_sites(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    const Shim shim;
    shim::Ledger& ledger = shim.ledger();
    const auto running = launcher.start(subject, shim.instrument(subject));
    Server& server = *running;
    require_shim_in(server);
    Pacer pacer{server};
    const double room = static_cast<double>(ledger.traces.size()) / 2 / (allocations_in(into) + 1);
    const unsigned requests =
        std::clamp(static_cast<unsigned>(room), 1U, pacer.affordable(requests_per_window));
    pacer.send(pacer.affordable(50));
    ledger.tracing = true;
    pacer.send(requests);
    ledger.tracing = false;
    into.sites = sites_of(traces_in(ledger), subject, requests);
}

void count_allocations_for_connections(Launcher& launcher, const Subject& subject, ServerSamples& into) {
    if (!keeps_connections(subject))
        throw Uncountable{"it closes every connection, so its allocations per request hold these"};
    const Shim shim;
    const auto running = launcher.start(subject, shim.instrument(subject));
    require_shim_in(*running);
    const auto per_request = [&](Connections connections) {
        Pacer pacer{*running, connections};
        const unsigned requests = pacer.affordable(50) / 2;
        pacer.send(requests);
        std::vector<double> windows;
        for (int i = 0; i < 3; ++i) {
            const std::uint64_t before = shim.ledger().counters.allocations;
            pacer.send(requests);
            windows.push_back(static_cast<double>(shim.ledger().counters.allocations - before) / requests);
        }
        return windows;
    };
    const double on_kept = median(per_request(Connections::one_kept));
    CheckSeries series{per_request(Connections::one_new_each_time)};
    for (double& each : series.values) each -= on_kept;
    into.checked[Metric::allocations_per_connection].push_back(std::move(series));
}

// What is freed during as many requests again was only held for a while.
void trace_leak_sites(Launcher& launcher, const Subject& subject, Connections connections,
                      ServerSamples& into) {
    const Shim shim;
    shim::Ledger& ledger = shim.ledger();
    const auto running = launcher.start(subject, shim.instrument(subject));
    require_shim_in(*running);
    Pacer pacer{*running, connections};
    const unsigned warm_up = pacer.affordable(50);
    pacer.send(warm_up / 2);
    const std::uint64_t before = ledger.counters.allocations;
    pacer.send(warm_up);
    const std::uint64_t each = (ledger.counters.allocations - before) / warm_up + 1;
    const auto requests = static_cast<unsigned>(
        std::clamp<std::uint64_t>(ledger.traces.size() / 2 / each, 1, pacer.affordable(requests_per_window)));
    ledger.tracing_releases = true;
    ledger.tracing = true;
    pacer.send(requests);
    ledger.tracing = false;
    pacer.send(requests);
    ledger.tracing_releases = false;
    into.leak_sites = sites_of(never_freed(ledger), subject, requests);
    std::ranges::stable_sort(into.leak_sites, std::greater{}, &Site::bytes_per_request);
}

}  // namespace layerbench
