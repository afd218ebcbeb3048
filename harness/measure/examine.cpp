#include "harness/measure/examine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/analysis/inside.hpp"
#include "harness/analysis/replies/replies.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/measure/connections.hpp"
#include "harness/measure/recording.hpp"
#include "harness/subject/server_files.hpp"
#include "harness/system/building.hpp"
#include "harness/system/engine.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"

namespace layerbench {
namespace {

constexpr Duration settle_limit = 50ms;

/// A server that takes this long is not asked again for what its earlier replies have shown.
constexpr Duration slow_reply = 300ms;

/// nginx ends a connection after 1,000 requests.
constexpr std::uint64_t past_common_limits = 1100;

/// Linux acknowledges at once on a new connection, and 40 ms late once it looks interactive. A busy host adds
/// to both times, so quick replies are compared. The very quickest may be the first on a renewed connection.
bool waits_for_acknowledgements(BuiltinLoad& kept, unsigned entry, Duration usual,
                                Duration on_new_connection) {
    constexpr Duration delay = 40ms;
    if (usual - on_new_connection < delay / 2) return false;
    const Duration quick = *kept.tally({.time = 600ms, .requests = 5, .entry = entry}).latency.quantile(0.3);
    return quick > delay * 7 / 8 && std::chrono::abs(quick - on_new_connection - delay) < delay * 3 / 8;
}

void try_one_connection(Server& server, Traits& traits, Duration on_new_connection) {
    const unsigned entry = server.setup().scenario.main_entry();
    traits.unloaded_latency = traits.visit_times.at(entry);
    if (traits.unloaded_latency > slow_reply) return;
    const auto began = Clock::now();
    BuiltinLoad load{server, Connections::one};
    traits.connect_time = Clock::now() - began;
    traits.unloaded_latency =
        *load.tally({.time = 300ms, .requests = 20, .entry = entry}).latency.quantile(0.5);
    if (waits_for_acknowledgements(load, entry, traits.unloaded_latency, on_new_connection)) {
        server.note(
            ProblemCode::nagle_stall,
            "Each reply on a kept connection stalls for 40 ms: the server writes it in pieces without "
            "TCP_NODELAY, and waits for a delayed ACK. Set TCP_NODELAY, or write each reply at once.");
    }
}

/// Load on one connection. A server that is quick in itself gets longer, to make up for a stall of the host.
loadgen::Tally outlast_common_limits(Server& server, unsigned entry) {
    BuiltinLoad load{server, Connections::one_kept};
    loadgen::Tally all = load.tally({.time = 300ms, .requests = past_common_limits, .entry = entry});
    const bool is_quick = all.latency.quantile(0.25).value_or(1s) < 500us;
    if (is_quick && all.reconnects == 0 && all.requests < past_common_limits)
        all.merge(
            load.tally({.time = 1500ms, .requests = past_common_limits - all.requests, .entry = entry}));
    return all;
}

void look_at_link(Server& server, Traits& traits) {
    const unsigned entry = server.setup().scenario.main_entry();
    const loadgen::Fetched& first = traits.replies[entry].typical();
    traits.on_unix_socket = server.endpoint().is_unix();
    if (const unsigned streams = server.workload().streams; first.stream_limit.value_or(streams) < streams) {
        server.note(
            ProblemCode::adjusted,
            fmt::format(
                "It allows {0} streams on a connection, so the others waited in the generator, and latency "
                "holds that wait. Any controls are held to {0} too. Use --streams {0}.",
                *first.stream_limit));
    }
    if (!server.link().tls) return;
    TlsFacts& tls = traits.tls.emplace(TlsFacts{first.tls.value()});
    const loadgen::Tally kept = outlast_common_limits(server, entry);
    traits.requests_per_connection = requests_per_connection(kept, 1);
    tls.records_per_reply =
        std::round(10.0 * static_cast<double>(kept.tls_records) / static_cast<double>(kept.requests)) / 10;

    loadgen::Workload workload = server.next_workload(1);
    workload.narrow_to(1);
    workload.requests_per_connection = 1;
    workload.link.tls->resumption = true;
    loadgen::Generator generator{server.endpoint(), workload};
    const loadgen::Tally login = generator.log_in();
    server.secrets().add_captured(login.secrets);
    tls.resumes = !login.fault && generator.run({.time = 1s, .requests = 6, .entry = entry}).resumed > 0;
}

/// HTTP/1.1 keeps a connection open unasked, but some frameworks do not.
void try_keep_alive(Server& server, Traits& traits) {
    const auto says_so = [](const RouteSpec& route) {
        return route.request.find_header("connection") != nullptr;
    };
    if (keeps_connections(server.subject()) || server.link().protocol != ProtocolKind::http1 ||
        server.subject().events > 0 || std::ranges::any_of(server.setup().traffic.routes, says_so))
        return;
    loadgen::Workload workload = server.next_workload(1);
    workload.narrow_to(1);
    workload.requests_per_connection = 0;
    for (loadgen::Route& route : workload.scenario.routes)
        route.request.add_header("Connection: keep-alive\r\n");
    loadgen::Generator generator{server.endpoint(), workload};
    const loadgen::Tally login = generator.log_in();
    server.secrets().add_captured(login.secrets);
    if (login.fault) return;
    const loadgen::Tally tally = generator.run({.requests = 3});
    traits.needs_keep_alive = !tally.fault && tally.reconnects == 0;
    if (!traits.needs_keep_alive) return;
    server.note(
        ProblemCode::needs_keep_alive,
        "It closes each connection unless the request says Connection: keep-alive, so every figure holds "
        "the cost of a connection. To measure kept ones, add --header 'Connection: keep-alive', or put "
        "that header under [request].");
}

/// A thread's CPU time comes in ticks, and in a large pool most threads work for less than one. So where the
/// ticks explain under half of the time, the work is taken to be spread over the whole pool.
unsigned working_threads(TreeUsage before, const TreeUsage& after, unsigned connections) {
    unsigned working = 0;
    Duration explained{0};
    for (const auto& [thread, cpu] : after.thread_cpu) {
        working += cpu > before.thread_cpu[thread] ? 1 : 0;
        explained += cpu - before.thread_cpu[thread];
    }
    const Duration used = after.cpu - before.cpu;
    if (used < 40ms || explained > used / 2) return working;
    return std::max(working, std::min(connections, static_cast<unsigned>(after.thread_cpu.size())));
}

/// `trial` is how many connections it must first show that it can serve.
void try_full_load(Server& server, Traits& traits, std::optional<unsigned> trial) {
    const LoadSpec& spec = server.setup().profile.load;
    const unsigned connections = spec.connections;
    const TreeUsage at_rest = server.tree().settle(settle_limit);
    TreeUsage before_load = at_rest;
    std::map<pid_t, double> sleeps = server.tree().sleeps();
    ProbeTotals before = server.read_probes();
    loadgen::Tally tally = trial ? try_connections(server, *trial) : loadgen::Tally{};
    loadgen::Tally all;
    std::optional<BuiltinLoad> load;
    if (tally.elapsed < slow_reply || server.link().has_handshake() || server.setup().scenario.has_login()) {
        const Duration cpu_before = server.tree().settle(settle_limit).cpu;
        const auto before_login = Clock::now();
        load.emplace(server, connections);
        traits.login_time = Clock::now() - before_login;
        traits.connect_time = traits.login_time / connections;
        if (traits.tls) traits.opening_cpu = server.tree().settle(settle_limit).cpu - cpu_before;
        tally = load->tally({.time = 10ms + connections * 50us});
        if (tally.elapsed < slow_reply) {
            all = std::move(tally);
            before_load = server.tree().usage();
            before = server.read_probes();
            tally = load->tally({.time = 60ms + connections * 20us});
        }
    }
    traits.failures =
        failures_in(tally.requests, tally.failures, inside_between(before, server.read_probes()));
    if (tally.requests > 200 * std::uint64_t{connections} * spec.pipeline * server.workload().streams &&
        tally.served_connections * 2 <= connections && tally.latency.max() > 60ms) {
        load.reset();
        if (trial) throw TooManyConnections::of_pool(server, tally.served_connections, *trial);
        server.fail(
            ProblemCode::unanswered,
            fmt::format("served {0} of {1} connections, and left the rest waiting until those were idle. "
                        "Give it more threads, or try --connections {0}.",
                        tally.served_connections, connections));
    }
    traits.between_replies = from_seconds(1 / tally.steady_rate);
    traits.slow_reply = *tally.latency.quantile(0.99);
    traits.loaded_latency = *tally.latency.quantile(0.5);
    traits.slowest_reply = tally.latency.max();
    all.merge(tally);
    traits.dropped = {all.requests + all.dropped, all.dropped};
    if (const auto found = requests_per_connection(all, connections)) traits.requests_per_connection = found;
    const TreeUsage usage = server.tree().settle(settle_limit);
    traits.loaded_cpu = (usage.cpu - before_load.cpu) / static_cast<Duration::rep>(tally.requests);
    traits.processes = usage.processes;
    traits.forks_under_load = usage.reaped_cpu > before_load.reaped_cpu;
    traits.cpus = server.tree().allowed_cpus();
    traits.threads = usage.thread_cpu.size();
    traits.working_threads = working_threads(before_load, usage, connections);
    const auto has_woken = [&](const auto& thread) { return thread.second > sleeps[thread.first]; };
    traits.woken_threads =
        std::max(traits.working_threads,
                 static_cast<unsigned>(std::ranges::count_if(server.tree().sleeps(), has_woken)));
    if (usage.processes == 0) {
        traits.cpu_unavailable =
            "the server's processes cannot be seen: run layerbench as their user, or as root";
    } else if (usage.discards_children &&
               (usage.processes > at_rest.processes || traits.requests_per_connection ||
                server.setup().profile.load.requests_per_connection > 0)) {
        traits.cpu_unavailable =
            "the server ignores SIGCHLD, so the kernel discards the CPU time of the children it "
            "forks: have it wait for them";
    }
}

bool busy_polls(const ProcessTree& tree) {
    const TreeUsage before = tree.settle(400ms);  // Long enough to outlast a periodic job.
    if (before.idle) return false;
    // On a crowded host, a server that only waits for its turn comes to rest before it has spent this much.
    for (int look = 0; look < 10; ++look) {
        const TreeUsage now = tree.settle(100ms);
        if (now.idle) return false;
        if (now.cpu - before.cpu > 20ms) return true;
    }
    return false;
}

/// A program from elsewhere has nothing to do with these sources, unless the profile builds it.
void note_if_stale(Server& server, const BuildTraits& build) {
    const ServerSpec& spec = server.subject().spec;
    const fs::path here = fs::current_path();
    if (!server.subject().is_current_build || !build.built_at || spec.build_first ||
        (spec.build.empty() && !is_within(build.program, here)))
        return;
    if (const auto source = source_newer_than(*build.built_at, here)) {
        server.note(ProblemCode::stale_binary,
                    fmt::format("{} is older than {}, so these may be the figures of code that has since "
                                "changed. Build it again, or set "
                                "build and build_first = true under [server].",
                                fs::path{build.program}.filename().string(), source->string()));
    }
}

void look_at_processes(Server& server, Traits& traits) {
    const auto serving = server.serving_processes();
    if (serving.empty()) return;
    const SocketOwners owners = socket_owners(server.tree().processes());
    std::set<std::uint16_t> ports;
    for (const Listener& listener : all_listeners(server.endpoint().network_of)) {
        if (owners.by_inode.contains(listener.inode)) ports.insert(listener.endpoint.port);
    }
    traits.ports.assign(ports.begin(), ports.end());
    std::ranges::copy_if(ports, std::back_inserter(traits.fixed_ports), [&](std::uint16_t port) {
        return !server.was_given(port) && !traits.has_own_network;
    });
    traits.build = inspect_build(serving.back());
    note_if_stale(server, traits.build);
    if (traits.build.program.ends_with("/docker-proxy") || traits.build.program.ends_with("/rootlessport")) {
        traits.cpu_unavailable =
            "the port belongs to a container's proxy, not to the server: use host networking";
    }
    if (traits.build.unoptimized || !traits.build.sanitizer.empty()) {
        server.note(ProblemCode::unoptimized,
                    fmt::format("The server was built {}, so its costs are not those of a release. "
                                "Measure an -O2 or -O3 build.",
                                traits.build.sanitizer.empty() ? "without optimization"
                                                               : "with " + traits.build.sanitizer));
    }
}

void look_at_container(Server& server, Subject& subject) {
    Traits& traits = subject.traits;
    const std::vector<pid_t> processes = server.tree().processes();
    traits.has_own_network = server.endpoint().network_of != 0;
    traits.is_entered = traits.has_own_network && loadgen::may_enter_network_of(server.endpoint().network_of);
    traits.is_out_of_reach = !server.tree().is_within_reach();
    if (traits.is_out_of_reach && traits.busy_polls) subject.spec.exclusive = true;  // It cannot be stopped.
    if (const auto quota = own_quota_of(processes.at(0))) {
        traits.has_quota = true;
        server.note(
            ProblemCode::adjusted,
            fmt::format(
                "It has a quota of {:g} CPUs. Where it runs into that, req/s and latency are the quota's.",
                quota->cpus));
    }
    const auto code = std::make_shared<ScratchDir>();
    copy_code_of(processes, code->path());
    traits.image_code = code;
}

/// The first start, which finds out whether the reply ever ends.
std::unique_ptr<Server> start_first(Launcher& launcher, Subject& subject) {
    if (!subject.spec.running_at)
        key_files_for(placeholder_text(subject.spec));  // Making a key is no part of a start.
    const auto start = [&] {
        const auto began = Clock::now();
        auto server = launcher.start(subject, {.reads_probe = true});
        subject.traits.start_time = Clock::now() - began;
        return server;
    };
    try {
        return start();
    } catch (const EndlessStream& stream) {
        if (subject.events > 0 || launcher.setup().scenario.mix_size() > 1) throw;
        // Enough for about a twentieth of a second, in steps so wide that the next run takes as many.
        subject.events = stream.events_per_second < 60 ? 2 : stream.events_per_second < 600 ? 5 : 50;
        launcher.problems().note(
            ProblemCode::endless_stream, {},
            fmt::format("The reply is a stream that did not end. So a request here is one connection and its "
                        "first {} events, "
                        "and latency is the time to the last of those. If it does end, raise --timeout.",
                        subject.events));
        return start();
    }
}

void examine_once(Launcher& launcher, Subject& subject, std::optional<unsigned> trial) {
    Traits& traits = subject.traits;
    const auto running = start_first(launcher, subject);
    Server& server = *running;
    // Having found a fixed port once, later launches need not wait to be sure of it.
    if (subject.spec.exclusive || (subject.spec.is_image() && !server.was_given(server.endpoint().port)))
        subject.spec.port = server.endpoint().port;
    subject.link = server.link();

    const Duration on_new_connection = record_routes(server, traits);
    subject.expectations =
        expectations_from(traits.replies, server.setup().traffic, server.workload().scenario);
    try_one_connection(server, traits, on_new_connection);
    look_at_link(server, traits);
    try_full_load(server, traits, trial);
    if (traits.requests_per_connection) note_repeated_handshakes(*traits.requests_per_connection, server);
    try_keep_alive(server, traits);
    traits.busy_polls = busy_polls(server.tree());
    server.check_alive();
    if (subject.spec.is_image()) look_at_container(server, subject);
    look_at_processes(server, traits);
    server.check_listeners();
    server.stop_and_check_preloads();
}

/// Nothing if the subject is examined, and serves so many connections.
std::optional<TooManyConnections> examine_with(unsigned connections, Launcher& launcher,
                                               const Subject& unexamined, Subject& subject) {
    const bool may_lower =
        connections > 1 && may_lower_connections(unexamined, launcher.setup().profile.load);
    std::optional<TooManyConnections> refusal;
    launcher.problems().without_stops([&] {
        try {
            refusal.reset();
            examine_once(launcher, subject = unexamined,
                         may_lower ? std::optional{connections} : std::nullopt);
        } catch (const TooManyConnections& found) {
            refusal = found;
        }
    });
    return refusal;
}

}  // namespace

void examine(Launcher& launcher, Subject& subject) {
    Placeholders values =
        launcher.dependencies_of(subject).placeholders();  // Their start is no part of its own.
    for (const auto& [name, value] : subject.placeholders) values[name] = value;
    if (subject.spec.is_image()) pin(subject.spec.image, values);
    const Subject unexamined = subject;
    const LoadSpec& load = launcher.setup().profile.load;
    const unsigned asked = load.connections_asked.value_or(load.connections);
    std::optional<unsigned> held = asked;
    bool is_forgiven = false;
    unsigned count = asked;
    while (const auto refusal = examine_with(count, launcher, unexamined, subject)) {
        if (refusal->may_be_the_host && !std::exchange(is_forgiven, true)) continue;
        if (count == asked) held = refusal->held;
        count = std::min(refusal->fewer, connections_for(count));
        launcher.lower_connections(count);
    }
    subject.traits.connections_held = held;
    if (count < asked) note_fewer_connections(launcher, subject);
}

std::vector<unsigned> streamed_routes(const Subject& subject) {
    std::vector<unsigned> routes;
    for (unsigned route = 0; route < subject.traits.replies.size(); ++route) {
        if (subject.traits.replies[route].empty()) continue;
        const loadgen::Framing framing = subject.traits.replies[route].typical().reply.framing;
        if (framing == loadgen::Framing::chunked || framing == loadgen::Framing::until_close)
            routes.push_back(route);
    }
    return routes;
}

}  // namespace layerbench
