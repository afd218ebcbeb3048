#include "harness/subject/dependency.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/errors.hpp"
#include "harness/config/sweep.hpp"
#include "harness/subject/server_files.hpp"
#include "harness/system/engine.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

/// A container that names no port may be one that opens none, such as a worker.
constexpr Duration patience_for_any_port = 5s;

/// What a shared one is pointed at, as a database behind a proxy is, gets both sides' work too.
bool is_shared(const std::string& name, const std::map<std::string, DependencySpec>& all) {
    return !all.at(name).is_for_one_side() || std::ranges::any_of(all, [&](const auto& other) {
        const bool uses_it =
            (other.first > name && other.second.command.find("{" + name + ".") != std::string::npos) ||
            std::ranges::count(other.second.after, name) > 0;
        return uses_it && is_shared(other.first, all);
    });
}

/// Adds it after those that it waits for.
void add_in_order(const std::string& name, const std::map<std::string, DependencySpec>& all,
                  std::vector<std::string>& order) {
    if (std::ranges::count(order, name) > 0) return;
    for (const std::string& earlier : all.at(name).after) add_in_order(earlier, all, order);
    order.push_back(name);
}

bool takes_to_be_on_loopback(const std::string& settings, const std::string& name) {
    return has_placeholder(settings, name + ".port") && !has_placeholder(settings, name + ".address");
}

}  // namespace

Dependency::Dependency(std::string name, DependencySpec spec, const std::vector<int>& cpus,
                       const Dependencies& earlier, ProblemLog& problems)
    : name_{std::move(name)}, spec_{std::move(spec)}, problems_{problems} {
    placeholders_[name_ + ".address"] = "127.0.0.1";
    if (spec_.port) placeholders_[name_ + ".port"] = std::to_string(*spec_.port);
    spec_.is_started() ? start(cpus, earlier) : find();
}

void Dependency::start(const std::vector<int>& cpus, const Dependencies& earlier) {
    inner_port_ = spec_.port ? *spec_.port : free_port();
    Placeholders values = earlier.placeholders();
    values["port"] = placeholders_[name_ + ".port"] = std::to_string(*inner_port_);
    values["dir"] = placeholders_[name_ + ".dir"] =
        spec_.is_image() ? folder_.emplace().open_folder("files") : folder_.emplace().path();
    values.insert(placeholders_.begin(), placeholders_.end());
    const Launch launch{.arguments = in_shell(fill_command(spec_.command, values)),
                        .environment = probe_reader_.environment(),
                        .cpus = cpus,
                        .grace = 10s};
    if (spec_.is_image()) {
        start_container(launch, earlier, values);
    } else {
        tree_ = ProcessTree::below(process_.emplace(launch).supervisor());
    }

    for (const auto began = Clock::now(); !is_ready(values, Clock::now() - began); pause_for(50ms)) {
        check_alive();
        if (Clock::now() <= began + spec_.start_timeout) continue;
        problems_.fail(
            ProblemCode::not_listening, name_,
            fmt::format("The dependency {} was not ready after {:g} s. It must listen on {}, or its "
                        "ready command succeed; raise its start_timeout if it needs longer.",
                        name_, seconds(spec_.start_timeout),
                        container_ ? "the port that it exposes" : "{port}"),
            process_->stop());
    }
}

void Dependency::start_container(const Launch& launch, const Dependencies& earlier,
                                 const Placeholders& values) {
    pin(spec_.image, values);
    const std::string settings = fmt::format("{} {}", spec_.command, fmt::join(spec_.image.options, " "));
    const bool takes_port = has_placeholder(settings, "port");
    ContainerPlan plan{
        .arguments = fill_command(spec_.command, values),
        .options = earlier.host_options(),
        .environment = launch.environment,
        .mounts = {{values.at("dir"), values.at("dir")}, {probe_reader_.folder(), probe_reader_.folder()}},
        .cpus = launch.cpus,
        .side_folder = earlier.folder(),
        .on_host_network = takes_port};
    if (!takes_port && !spec_.port)
        inner_port_ = spec_.image.ports().empty() ? std::nullopt : std::optional{spec_.image.ports().front()};
    const bool is_published =
        !takes_port && !spec_.image.service.on_host_network && earlier.wants_published(name_);
    const std::uint16_t port = is_published ? free_port() : inner_port_.value_or(0);
    if (!inner_port_ && earlier.names_port_of(name_))
        throw UsageError{fmt::format(
            "{{{0}.port}} is unknown, since its image exposes none. Set port under [dependencies.{0}].",
            name_)};
    if (is_published) {
        plan.options.push_back(fmt::format("--publish=127.0.0.1:{}:{}", port, *inner_port_));
        problems_.note(
            ProblemCode::adjusted, {},
            fmt::format("{0} is reached through the engine's proxy, which adds to each wait for it. To reach "
                        "it directly, connect to {{{0}.address}}.",
                        name_));
    }
    process_.emplace(container_.emplace(spec_.image, plan, values).launch());
    const auto first =
        spec_.runs_once ? std::nullopt : container_->wait_for_start(*process_, spec_.start_timeout);
    tree_ = first ? ProcessTree::within(*first) : ProcessTree::around({});
    placeholders_[name_ + ".port"] = std::to_string(port);
    if (!is_published) placeholders_[name_ + ".address"] = container_->address();
}

bool Dependency::is_ready(const Placeholders& values, Duration waited) {
    if (spec_.runs_once) return process_->wait(0s) == 0;
    const auto succeeds = [&](const Launch& launch) {
        return Process{launch}.wait(std::min<Duration>(spec_.start_timeout, 10s)) == 0;
    };
    const std::vector<std::string> given = in_shell(fill_command(spec_.ready, values));
    if (!container_) return spec_.ready.empty() ? !listeners_on(*inner_port_).empty() : succeeds({given});

    // A database's image first serves on a Unix socket alone, while it fills its tables.
    const pid_t network = container_->own_network();
    const bool listens = inner_port_ && (network == 0 || spec_.port || spec_.image.ports().size() == 1)
                             ? !listeners_on(*inner_port_, network).empty()
                             : (network != 0 && !all_listeners(network).empty()) ||
                                   (!inner_port_ && waited > patience_for_any_port);
    const std::vector<std::string>& check = !spec_.ready.empty()                 ? given
                                            : spec_.image.service.health.empty() ? spec_.image.pinned->health
                                                                                 : spec_.image.service.health;
    return tree_->is_alive() && listens && (check.empty() || succeeds(container_->inside(check)));
}

void Dependency::check_alive() {
    if (process_ ? !process_->is_down() || (spec_.runs_once && process_->wait(1s) == 0) : tree_->is_alive())
        return;
    const std::string end = process_ ? describe_status(*process_->wait(1s)) : "has ended";
    problems_.fail(ProblemCode::server_exited, name_,
                   fmt::format("The dependency {} {}. It must {}.", name_, end,
                               spec_.runs_once ? "succeed" : "run throughout"),
                   process_ ? process_->stop() : "");
}

void Dependency::find() {
    std::vector<pid_t> processes;
    if (spec_.pid_file) {
        const pid_t process = std::atoi(try_read(*spec_.pid_file, 64).value_or("").c_str());
        if (process > 0 && read_task(process, process)) processes.push_back(process);
    } else {
        processes = socket_owners(all_processes()).of(listeners_on(*spec_.port));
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

Dependencies::Dependencies(const Profile& profile, const std::vector<int>& cpus, ProblemLog& problems,
                           const Progress& progress, const Dependencies* first)
    : placeholders_{variables_of(profile)} {
    placeholders_["bundled"] = bundled_server();
    placeholders_["address"] = profile.load.listen;
    std::vector<std::string> order;
    if (profile.server) settings_ = placeholder_text(*profile.server);
    for (const auto& [name, spec] : profile.dependencies) {
        add_in_order(name, profile.dependencies, order);
        settings_ += "\n" + spec.command;
    }
    for (const std::string& name : order) {
        const DependencySpec& spec = profile.dependencies.at(name);
        if (first != nullptr && is_shared(name, profile.dependencies)) {
            all_.push_back(*std::ranges::find(first->all_, name, &Dependency::name));
        } else {
            if (spec.is_started()) progress.detail("starting " + name);
            all_.push_back(std::make_shared<Dependency>(name, spec, cpus, *this, problems));
        }
        for (const auto& [key, value] : all_.back()->placeholders()) placeholders_[key] = value;
    }
}

std::vector<std::string> Dependencies::host_options() const {
    std::vector<std::string> options;
    for (const auto& each : all_) {
        const std::string& address = placeholders_.at(each->name() + ".address");
        std::vector<std::string> names = each->spec().image.service.aliases;
        names.push_back(each->name());
        for (const std::string& name : names) {
            if (!address.empty()) options.push_back(fmt::format("--add-host={}:{}", name, address));
        }
    }
    return options;
}

bool Dependencies::are_on_host_for(const std::string& settings) const {
    return std::ranges::any_of(all_, [&](const auto& each) {
        return each->is_on_host() || takes_to_be_on_loopback(settings, each->name());
    });
}

bool Dependencies::wants_published(const std::string& name) const {
    return takes_to_be_on_loopback(settings_, name);
}

std::map<std::string, double> Dependencies::cpu_ns(const std::map<std::string, double>& since) const {
    std::map<std::string, double> cpu;
    for (const auto& each : all_)
        cpu[each->name()] = in_ns(each->cpu()) - (since.empty() ? 0 : since.at(each->name()));
    return cpu;
}

void Dependencies::settle() const {
    for (const auto& each : all_) each->settle(5ms);
}

void Dependencies::read_probes(ProbeTotals& into) const {
    for (const auto& each : all_) each->read_probes(into);
}

void Dependencies::check_alive() {
    for (const auto& each : all_) each->check_alive();
}

}  // namespace layerbench
