#include "harness/subject/setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "harness/config/link.hpp"
#include "harness/config/sweep.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/hiding.hpp"
#include "harness/subject/server_files.hpp"
#include "harness/system/host.hpp"
#include "harness/system/host_load.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/user.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_bytes_in_flight = std::size_t{2} << 30;

Placement placement_for(const LoadSpec& load) {
    const std::vector<int>& allowed = allowed_cpus();
    for (const auto* chosen : {&load.server_cpus, &load.load_cpus}) {
        if (std::ranges::includes(allowed, *chosen)) continue;
        if (std::ranges::includes(choosable_cpus(allowed), *chosen) && may_run_on(*chosen)) continue;
        throw UsageError{fmt::format("cannot use CPUs {}: this process may use {}. Choose among those.",
                                     fmt::join(*chosen, ","), fmt::join(allowed, ","))};
    }
    const unsigned load_threads = load.load_threads.value_or(load.threads);
    Placement placement{load.server_cpus, load.load_cpus};
    if (placement.all().empty()) return place(cores_of(allowed), load.threads, load_threads);
    if (placement.server.empty()) placement.server = place_beside(placement.load, allowed, load.threads);
    if (placement.load.empty()) placement.load = place_beside(placement.server, allowed, load_threads);
    return placement;
}

void check_requests(const Profile& profile) {
    const LoadSpec& load = profile.load;
    Secrets secrets;
    const loadgen::Scenario scenario = to_wire(traffic_of(profile), secrets);
    for (unsigned route = 0; route < scenario.routes.size(); ++route) {
        if (example_of(scenario, route).size() * load.connections * load.pipeline * load.connection.streams >
            max_bytes_in_flight)
            throw UsageError{
                "request size × connections × pipeline passes the limit of 2 GiB. Lower one of them."};
    }
    if (load.pipeline > 1 && scenario.entries().size() < scenario.mix_size())
        throw UsageError{
            "a then step waits for the reply before it, so it cannot be pipelined. Drop then or pipeline."};
}

/// Compose has filled its variables in, so they are known only by their names and their looks.
void add_secrets_of(const Service& service, Secrets& secrets) {
    for (const auto& [name, value] : service.environment) {
        secrets.add_header(name, value);
        secrets.add_captured({std::string{password_in_url(value)}});
        if (sense_of(name) == NameSense::secret) secrets.add_captured({value});
    }
}

}  // namespace

void check_profile(const Profile& profile) {
    const LoadSpec& load = profile.load;
    check_link(profile);
    check_requests(profile);
    placement_for(load);
    if (!load.via.empty() && profile.server && profile.server->is_image() &&
        !has_placeholder(placeholder_text(*profile.server), "port"))
        throw UsageError{
            "other machines cannot reach a container's own network. Pass it {port}, which puts it on the "
            "host's."};
    if (load.connections < load.via.size())
        throw UsageError{"each generator needs a connection. Raise --connections, or use fewer --load-via."};
    if (load.rate && load.pipeline > 1)
        throw UsageError{"a fixed rate cannot be pipelined. Drop rate or pipeline."};
    if (load.rate && *load.rate * seconds(load.duration) < 10) {
        throw UsageError{"at this rate a turn holds fewer than 10 requests. Raise the rate or the duration."};
    }
    const std::uint64_t needed =
        2 * std::uint64_t{load.connections} + reserved_descriptors;  // A pair holds both sides open.
    if (const std::uint64_t limit = raise_descriptor_limit(); limit < needed) {
        throw UsageError{
            fmt::format("{} connections need {} open files, and the limit is {}. Raise it with "
                        "ulimit -n {}, or use fewer.",
                        load.connections, needed, limit, needed)};
    }
}

void add_secrets_of(const ServerSpec& server, Secrets& secrets) {
    secrets.add_named_in(placeholder_text(server) + "\n" + server.teardown);
    add_secrets_of(server.image.service, secrets);
}

void add_secrets_of(const std::map<std::string, DependencySpec>& dependencies, Secrets& secrets) {
    for (const auto& [name, dependency] : dependencies) {
        secrets.add_named_in(dependency.command + "\n" + dependency.ready);
        add_secrets_of(dependency.image.service, secrets);
    }
}

Setup Setup::of(const Profile& profile, Secrets& secrets) {
    const LoadSpec& load = profile.load;
    const Placement cpus = placement_for(load);
    const Traffic traffic = traffic_of(profile);
    if (profile.server) add_secrets_of(*profile.server, secrets);
    for (const RungSpec& rung : profile.rungs) add_secrets_of(rung.server, secrets);
    if (profile.fault) secrets.add_named_in(profile.fault->start + "\n" + profile.fault->clear);
    add_secrets_of(profile.dependencies, secrets);
    return {profile,
            traffic,
            to_wire(traffic, secrets),
            cpus,
            std::min(load.connections, load.load_threads.value_or(static_cast<unsigned>(cpus.load.size()))),
            link_of(profile)};
}

Conditions conditions_of(const Profile& profile) {
    const LoadSpec& load = profile.load;
    const Traffic traffic = traffic_of(profile);
    const loadgen::Scenario outline = traffic.outline();
    const RequestSpec& request = traffic.routes[outline.main_entry()].request;
    Conditions conditions{.method = request.method,
                          .path = request.path,
                          .body_bytes = request.body.size(),
                          .body_hash = fingerprint(request.body),
                          .connections = load.connections,
                          .pipeline = load.pipeline,
                          .threads = load.threads,
                          .duration_s = seconds(load.duration),
                          .repeats = load.repeats,
                          .generator = GeneratorKind::builtin,
                          .protocol = load.connection.protocol,
                          .streams = load.connection.streams};
    conditions.connections_asked = load.connections_asked;
    if (load.requests_per_connection > 0) conditions.requests_per_connection = load.requests_per_connection;
    for (const auto& header : request.headers) conditions.headers[header.name] = header.value;
    if (!traffic.is_plain()) conditions.traffic_hash = traffic.hash();
    if (profile.requests.empty()) return conditions;
    for (const double share : outline.shares()) {
        const RouteSpec& route = traffic.routes[conditions.requests.size()];
        conditions.requests.push_back({route.name, route.request.method, route.request.path, share});
    }
    return conditions;
}

std::vector<int> Setup::dependency_cpus() const {
    const std::vector<int> spare = cpus_clear_of(cpus.all(), allowed_cpus());
    return spare.empty() ? cpus.server : spare;
}

std::vector<int> Setup::wide_cpus() const {
    constexpr double most = 8;
    const std::vector<int> usable = profile.load.server_cpus.empty() ? allowed_cpus() : cpus.all();
    std::vector<int> wide;
    std::ranges::copy_if(usable, std::back_inserter(wide), [&](int cpu) {
        return std::ranges::count(cpus.server, cpu) > 0 || std::ranges::count(cpus.load, cpu) == 0;
    });
    if (wide.size() < 2) wide = usable;
    const auto count = static_cast<unsigned>(std::clamp(cpu_quota().value_or(most), 1.0, most));
    return spread_over(cores_of(wide), count);
}

bool Setup::expects_failures() const {
    return std::ranges::any_of(traffic.routes,
                               [](const RouteSpec& route) { return !route.expect.failures.empty(); });
}

Conditions Setup::conditions() const {
    Conditions placed = conditions_of(profile);
    for (auto& [name, value] : placed.headers)
        value =
            header_without_secrets({name, value}, [](const std::string&, std::string_view) { return "***"; });
    placed.load_threads = load_threads;
    placed.server_cpus = cpus.server;
    placed.load_cpus = cpus.load;
    return placed;
}

loadgen::Workload Setup::workload() const {
    return {.scenario = scenario,
            .link = link,
            .connections = profile.load.connections,
            .pipeline = profile.load.pipeline,
            .streams = profile.load.connection.streams,
            .threads = load_threads,
            .requests_per_connection = profile.load.requests_per_connection,
            .timeout = profile.load.timeout,
            .cancel = &interrupt_flag()};
}

}  // namespace layerbench
