#include "harness/trial/bench.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/errors.hpp"
#include "harness/profile/sweep.hpp"
#include "harness/system/host.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/trial/dependency.hpp"

namespace layerbench {
namespace {

constexpr double saturated = 0.92;
constexpr std::size_t output_lines_shown = 20;
constexpr std::size_t max_bytes_in_flight = std::size_t{2} << 30;

std::vector<int> allowed_except(const std::vector<int>& taken) {
    std::vector<int> rest;
    std::ranges::set_difference(allowed_cpus(), taken, std::back_inserter(rest));
    return rest.empty() ? allowed_cpus() : rest;
}

Placement placement_for(const LoadSpec& load) {
    for (const auto* chosen : {&load.server_cpus, &load.load_cpus}) {
        if (!std::ranges::includes(allowed_cpus(), *chosen)) {
            throw UsageError{fmt::format("cannot use CPUs {}: this process may use {}. Choose among those.",
                                         fmt::join(*chosen, ","), fmt::join(allowed_cpus(), ","))};
        }
    }
    const unsigned load_threads = load.load_threads.value_or(load.threads);
    if (load.server_cpus.empty() && load.load_cpus.empty())
        return place(allowed_cores(), load.threads, load_threads);
    const auto or_spare = [](const std::vector<int>& chosen, const std::vector<int>& taken,
                             std::size_t count) {
        std::vector<int> spare = allowed_except(taken);
        spare.resize(std::min(spare.size(), count));
        return chosen.empty() ? spare : chosen;
    };
    return {.server = or_spare(load.server_cpus, load.load_cpus, load.threads),
            .load = or_spare(load.load_cpus, load.server_cpus, load_threads)};
}

std::string last_lines(std::string_view output) {
    const auto lines = split(output, "\n");
    const auto first = lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), output_lines_shown));
    return fmt::to_string(fmt::join(first, lines.end(), "\n"));
}

}  // namespace

void Bench::check(const Profile& profile) {
    const LoadSpec& load = profile.load;
    Secrets secrets;
    if (to_wire(request_of(profile), secrets).bytes.size() * load.connections * load.pipeline >
        max_bytes_in_flight) {
        throw UsageError{
            "request size × connections × pipeline passes the limit of 2 GiB. Lower one of them."};
    }
    placement_for(load);
    if (load.connections < load.via.size())
        throw UsageError{"each generator needs a connection. Raise --connections, or use fewer --load-via."};
    if (load.rate && load.pipeline > 1)
        throw UsageError{"a fixed rate cannot be pipelined. Drop rate or pipeline."};
    if (load.rate && *load.rate * seconds(load.duration) < 10) {
        throw UsageError{"at this rate a turn holds fewer than 10 requests. Raise the rate or the duration."};
    }
    const std::uint64_t needed = 2 * std::uint64_t{load.connections} + 100;  // A pair holds both sides open.
    if (const std::uint64_t limit = raise_descriptor_limit(); limit < needed) {
        throw UsageError{
            fmt::format("{} connections need {} open files, and the limit is {}. Raise it with "
                        "ulimit -n {}, or use fewer.",
                        load.connections, needed, limit, needed)};
    }
}

Bench::Bench(Profile chosen, Job& owner)
    : profile{std::move(chosen)},
      job{owner},
      request{to_wire(request_of(profile), job.secrets)},
      cpus{placement_for(profile.load)},
      load_threads{std::min(profile.load.connections,
                            profile.load.load_threads.value_or(static_cast<unsigned>(cpus.load.size())))},
      placeholders_{variables_of(profile)} {
    placeholders_["bundled"] = bundled_server();
    placeholders_["address"] = profile.load.listen;
    pin_harness(cpus.load);
    if (cpus.overlaps()) {
        note(ProblemCode::shared_cpu, {},
             "Generator and server share a CPU, so req/s and latency measure both, and CPU per request "
             "includes switching between them. Allow two CPUs or more.");
    }
    for (const auto& [name, spec] : profile.dependencies)
        dependencies_.emplace_back(*this, name, spec, placeholders_);
}

Bench::~Bench() = default;

Conditions conditions_of(const Profile& profile) {
    const LoadSpec& load = profile.load;
    const RequestSpec request = request_of(profile);
    Conditions conditions{.method = request.method,
                          .path = request.path,
                          .body_bytes = request.body.size(),
                          .body_hash = fingerprint(request.body),
                          .connections = load.connections,
                          .pipeline = load.pipeline,
                          .threads = load.threads,
                          .duration_s = seconds(load.duration),
                          .repeats = load.repeats,
                          .generator = GeneratorKind::builtin};
    for (const auto& header : request.headers) conditions.headers[header.name] = header.value;
    return conditions;
}

Conditions Bench::conditions() const {
    Conditions placed = conditions_of(profile);
    placed.load_threads = load_threads;
    placed.server_cpus = cpus.server;
    placed.load_cpus = cpus.load;
    return placed;
}

loadgen::Workload Bench::workload() const {
    return {.scenario = {request},
            .connections = profile.load.connections,
            .pipeline = profile.load.pipeline,
            .threads = load_threads,
            .timeout = profile.load.timeout,
            .cancel = &interrupt_flag()};
}

bool Bench::is_client_bound(Duration cpu, Duration wall, unsigned threads) const {
    return is_saturated(cpu, wall, std::min<std::size_t>(threads, cpus.load.size()));
}

bool is_saturated(Duration cpu, Duration wall, std::size_t cpus) {
    return seconds(cpu) >= saturated * static_cast<double>(cpus) * seconds(wall);
}

std::map<std::string, double> Bench::dependency_cpu_ns(const std::map<std::string, double>& since) const {
    std::map<std::string, double> cpu;
    for (const Dependency& each : dependencies_)
        cpu[each.name()] = in_ns(each.cpu()) - (since.empty() ? 0 : since.at(each.name()));
    return cpu;
}

void Bench::check_dependencies() const {
    for (Dependency& dependency : dependencies_) dependency.check_alive(*this);
}

Published Bench::published(const Peephole& subject) const {
    Published all;
    subject.read(all);
    for (const Dependency& dependency : dependencies_) dependency.read_probes(all);
    for (auto& [socket, reading] : all.probes)
        reading.snapshot = redacted(std::move(reading.snapshot), job.secrets);
    return all;
}

void Bench::stage(const std::string& name) const {
    job.progress.stage(profile.name + (profile.point.empty() ? "" : " at " + describe_point(profile.point)) +
                       ": " + name);
}

void Bench::note(ProblemCode code, const std::string& server, const std::string& message) const {
    add_problem(job.result.problems,
                {code, profile.name, server, message, {}, describe_point(profile.point)});
}

void Bench::fail(ProblemCode code, const std::string& server, const std::string& message,
                 std::string_view output) const {
    throw_if_interrupted();  // What an interrupt cut short is not the server's fault.
    throw InvalidRun{{code, profile.name, server, message, last_lines(job.secrets.redact(output)),
                      describe_point(profile.point)}};
}

}  // namespace layerbench
