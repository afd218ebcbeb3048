#include "harness/subject/probe_reader.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <boost/json/parse.hpp>

#include "harness/analysis/inside.hpp"
#include "harness/output/probe_json.hpp"
#include "probe/publisher.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_document_bytes = std::size_t{64} << 20;

/// Nothing if the process that published it has ended.
std::optional<std::string> ask_publisher(const Descriptor& folder, const std::string& name) {
    const Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "opening a socket"};
    const timeval patience{10, 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        ::setsockopt(socket.get(), SOL_SOCKET, option, &patience, sizeof patience);
    const sockaddr_un address = probe::socket_in(folder.get(), name);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return std::nullopt;

    std::string document;
    std::array<char, 16'384> part{};
    for (ssize_t size = 1; size > 0 && document.size() < max_document_bytes;) {
        size = ::recv(socket.get(), part.data(), part.size(), 0);
        if (size < 0)
            throw std::runtime_error{
                "it did not answer; a server that forks must make its recorder after the fork"};
        document.append(part.data(), size);
    }
    return document;
}

Waits waits_between(probe::Durations now, const std::map<std::string, probe::Durations>& earlier,
                    const std::string& name) {
    if (const auto found = earlier.find(name); found != earlier.end()) {
        if (!now.has_grown_from(found->second)) throw std::runtime_error{"its tracker was reset under load"};
        now -= found->second;
    }
    return {now.count, now.sum_ns, now.max()};
}

Tracking tracking_between(const probe::Telemetry& before, const probe::Telemetry& after) {
    Tracking tracking;
    for (const auto& [name, stalls] : after.stalls) {
        add_waits(tracking.stalls ? *tracking.stalls : tracking.stalls.emplace(),
                  waits_between(stalls, before.stalls, name));
    }
    for (const auto& [name, waits] : after.lock_waits)
        tracking.lock_waits[name] = waits_between(waits, before.lock_waits, name);
    for (const auto& [name, now] : after.reactors) {
        const auto found = before.reactors.find(name);
        const probe::ReactorSample then =
            found == before.reactors.end() ? probe::ReactorSample{.cpu_ns = 0} : found->second;
        ReactorLoad& load = tracking.reactors.emplace_back(ReactorLoad{name, now.requests - then.requests});
        if (now.cpu_ns && then.cpu_ns) load.cpu_ns = static_cast<double>(*now.cpu_ns - *then.cpu_ns);
    }
    if (after.accounts)
        tracking.dropped_events =
            after.accounts->dropped - before.accounts.value_or(probe::Accounts{}).dropped;
    return tracking;
}

}  // namespace

ProbeReader::ProbeReader() : shared_{folder_.open_folder("probe")} {
    fs::create_directory(shared_ / probe::published_folder);
    fs::permissions(shared_ / probe::published_folder, fs::perms::all);
}

bool ProbeReader::is_published(const fs::path& socket) {
    const std::string name = socket.filename();
    return name.starts_with("snapshot-") || name.starts_with("telemetry-");
}

Environment ProbeReader::environment() const {
    return {{probe::folder_variable, shared_}};
}

void ProbeReader::read(ProbeTotals& into, const std::string& dependency) const {
    const fs::path path = shared_ / probe::published_folder;
    const Descriptor folder{::open(path.c_str(), O_PATH | O_CLOEXEC), "opening " + path.string()};
    for (const auto& entry : fs::directory_iterator{path}) {
        const std::string name = entry.path().filename();
        const bool is_snapshot = name.starts_with("snapshot-");
        if (!is_published(name) || (!is_snapshot && !dependency.empty())) continue;
        try {
            const auto text = ask_publisher(folder, name);
            if (!text) continue;
            const boost::json::value document = boost::json::parse(*text);
            if (is_snapshot) {
                into.probes[name] = {dependency, snapshot_from_json(document)};
            } else {
                into.trackers[name] = telemetry_from_json(document);
            }
        } catch (const std::exception& error) {
            into.unreadable = error.what();
        }
    }
}

probe::Snapshot redacted(probe::Snapshot snapshot, const Secrets& secrets) {
    for (const auto& [name, cause] : std::exchange(snapshot.causes, {}))
        snapshot.causes[secrets.redact_cut(name)] +=
            probe::Cause{cause.counts, secrets.redact_cut(cause.example)};
    for (const auto& [name, sums] : std::exchange(snapshot.counters, {}))
        snapshot.counters[secrets.redact_cut(name)] += sums;
    for (const auto& [key, note] : std::exchange(snapshot.notes, {})) {
        probe::NoteSummary& kept = snapshot.notes[secrets.redact_cut(key)];
        kept.other += note.other;
        for (const auto& [value, counts] : note.values) kept.values[secrets.redact_cut(value)] += counts;
    }
    return snapshot;
}

Inside inside_between(const ProbeTotals& before, const ProbeTotals& after) {
    if (!before.unreadable.empty()) return {.unavailable = before.unreadable};
    if (!after.unreadable.empty()) return {.unavailable = after.unreadable};
    if (std::ranges::any_of(before.probes,
                            [&](const auto& entry) { return !after.probes.contains(entry.first); })) {
        return {.unavailable = "a process with a recorder ended under load, and its figures went with it"};
    }
    try {
        Inside inside;
        for (const auto& [name, now] : after.probes) {
            const auto then = before.probes.find(name);
            add_reading(inside, {now.dependency, then == before.probes.end()
                                                     ? now.snapshot
                                                     : now.snapshot.since(then->second.snapshot)});
        }
        for (const auto& [name, now] : after.trackers) {
            const auto then = before.trackers.find(name);
            add_tracking(inside, tracking_between(
                                     then == before.trackers.end() ? probe::Telemetry{} : then->second, now));
        }
        return inside;
    } catch (const std::exception& error) {
        return {.unavailable = error.what()};
    }
}

}  // namespace layerbench
