#include "harness/subject/dependency.hpp"

#include <fmt/format.h>

#include "harness/config/sweep.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {

Dependency::Dependency(std::string name, const DependencySpec& spec, const std::vector<int>& cpus,
                       Placeholders& shared, const ProblemLog& problems)
    : name_{std::move(name)}, problems_{problems} {
    if (spec.port) shared[name_ + ".port"] = std::to_string(*spec.port);
    spec.command.empty() ? find(spec) : start(spec, cpus, shared);
}

void Dependency::start(const DependencySpec& spec, const std::vector<int>& cpus, Placeholders& shared) {
    const std::uint16_t port = spec.port ? *spec.port : free_port();
    Placeholders values = shared;
    values["port"] = shared[name_ + ".port"] = std::to_string(port);
    values["dir"] = shared[name_ + ".dir"] = folder_.emplace().path();
    process_.emplace(Launch{.arguments = in_shell(fill_command(spec.command, values)),
                            .environment = probe_reader_.environment(),
                            .cpus = cpus,
                            .grace = 10s});
    tree_ = ProcessTree::below(process_->supervisor());

    const auto is_ready = [&] {
        if (spec.ready.empty()) return !listeners_on(port).empty();
        return Process{{in_shell(fill_command(spec.ready, values))}}.wait(
                   std::min<Duration>(spec.start_timeout, 10s)) == 0;
    };
    for (const auto deadline = Clock::now() + spec.start_timeout; !is_ready(); pause_for(50ms)) {
        check_alive();
        if (Clock::now() > deadline) {
            problems_.fail(
                ProblemCode::not_listening, name_,
                fmt::format(
                    "The dependency {} was not ready after {:g} s. It must listen on {{port}}, or its "
                    "ready command succeed; raise its start_timeout if it needs longer.",
                    name_, seconds(spec.start_timeout)),
                process_->stop());
        }
    }
}

void Dependency::check_alive() {
    if (process_ ? !process_->is_down() : tree_->is_alive()) return;
    const std::string end = process_ ? describe_status(*process_->wait(1s)) : "has ended";
    problems_.fail(ProblemCode::server_exited, name_,
                   fmt::format("The dependency {} {}. It must run throughout.", name_, end),
                   process_ ? process_->stop() : "");
}

void Dependency::find(const DependencySpec& spec) {
    std::vector<pid_t> processes;
    if (spec.pid_file) {
        const pid_t process = std::atoi(try_read(*spec.pid_file, 64).value_or("").c_str());
        if (process > 0 && read_task(process, process)) processes.push_back(process);
    } else {
        processes = socket_owners(all_processes()).of(listeners_on(*spec.port));
    }
    if (processes.empty()) {
        problems_.fail(
            ProblemCode::not_listening, name_,
            fmt::format("No process was found for the dependency {}. Start it; if it runs as another user, "
                        "name its pid_file rather than its port.",
                        name_));
    }
    tree_ = ProcessTree::around(std::move(processes));
}

Dependencies::Dependencies(const Profile& profile, const std::vector<int>& cpus, const ProblemLog& problems,
                           const Progress& progress)
    : placeholders_{variables_of(profile)} {
    placeholders_["bundled"] = bundled_server();
    placeholders_["address"] = profile.load.listen;
    for (const auto& [name, spec] : profile.dependencies) {
        if (!spec.command.empty()) progress.detail("starting " + name);
        all_.emplace_back(name, spec, cpus, placeholders_, problems);
    }
}

std::map<std::string, double> Dependencies::cpu_ns(const std::map<std::string, double>& since) const {
    std::map<std::string, double> cpu;
    for (const Dependency& each : all_)
        cpu[each.name()] = in_ns(each.cpu()) - (since.empty() ? 0 : since.at(each.name()));
    return cpu;
}

void Dependencies::settle() const {
    for (const Dependency& each : all_) each.settle(5ms);
}

void Dependencies::read_probes(ProbeTotals& into) const {
    for (const Dependency& each : all_) each.read_probes(into);
}

void Dependencies::check_alive() {
    for (Dependency& each : all_) each.check_alive();
}

}  // namespace layerbench
