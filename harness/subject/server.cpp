// A server's life. readiness.cpp has the wait for it to answer, server_faults.cpp what is said when it
// fails, and server_container.cpp what is particular to an image.

#include "harness/subject/server.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "harness/subject/server_files.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "harness/system/procfs.hpp"

namespace layerbench {
namespace {

constexpr Duration default_start_timeout = 30s;
constexpr Duration teardown_limit = 60s;
constexpr Duration shutdown_limit = 15s;
constexpr std::size_t max_template_mib = 4;

void ask_only_for_success(loadgen::Route& route) {
    loadgen::Expectation& stated = route.expectation;
    stated = {.status = stated.status.value_or(200) / 100 == 2 ? std::nullopt : stated.status,
              .may_redirect = stated.may_redirect,
              .failures = stated.failures};
    for (loadgen::Capture& capture : route.captures) capture.is_optional = true;
}

}  // namespace

Server::Server(const Setup& setup, ProblemLog& problems, Dependencies& dependencies,
               InterruptMeter& generator_interrupts, const Subject& subject, const Instrument& instrument)
    : setup_{setup},
      problems_{problems},
      dependencies_{dependencies},
      generator_interrupts_{generator_interrupts},
      subject_{subject},
      slowdown_{instrument.slowdown},
      secrets_{problems.secrets()},
      values_{subject.placeholders},
      link_{subject.link.value_or(setup.link)},
      teardown_{problems, "teardown"} {
    values_.insert(dependencies.placeholders().begin(), dependencies.placeholders().end());
    subject_.spec.running_at ? attach() : launch(instrument);
    const auto deadline =
        Clock::now() + subject_.spec.start_timeout.value_or(default_start_timeout) * slowdown_;
    if (process_) wait_for_listener(deadline);
    if (container_) reach_container();
    wait_for_answer(deadline);
    if (container_ && !instrument.wrapper.empty()) attach_tracer(instrument.wrapper);
    has_answered_ = true;
}

void Server::launch(const Instrument& instrument) {
    const ServerSpec& spec = subject_.spec;
    endpoint_.port = spec.port ? *spec.port : free_port();
    Placeholders& values = values_;
    folder_.emplace();
    values.insert({{"port", std::to_string(endpoint_.port)},
                   {"port2", std::to_string(free_port())},
                   {"threads", std::to_string(setup_.profile.load.threads)},
                   {"side", subject_.name},
                   {"checkout", fs::current_path()},
                   {"dir", own_folder()}});
    provide_files();
    if (spec.template_file) {
        const fs::path name = spec.template_file->filename();
        const fs::path copy = own_folder() / (name.extension() == ".in" ? name.stem() : name);
        values["config"] = copy;
        write_file(copy, fill_text(read_input(*spec.template_file, max_template_mib), values));
    } else if (spec.command.find("{config}") != std::string::npos) {
        throw UsageError{
            "the server's command uses {config}, and the profile has no server.template. Name one."};
    }

    environment_ = {{"PORT", values["port"]}};
    for (const auto& [name, value] : spec.environment)
        environment_[name] = expanded(fill_text(value, values));
    secrets_.add_named_in(spec.command);
    if (!spec.teardown.empty()) teardown_.launch = step(spec.teardown);
    if (!spec.setup.empty()) set_up(step(spec.setup));

    Launch server = step(spec.command);
    std::vector<fs::path> folders = instrument.folders;
    for (const auto& [name, value] : instrument.environment) server.environment[name] = value;
    if (instrument.reads_probe) {
        for (const auto& [name, value] : probe_reader_.emplace().environment())
            server.environment[name] = value;
        folders.push_back(probe_reader_->folder());
    }
    server.cpus = instrument.on_wide_cpus ? setup_.wide_cpus() : setup_.cpus.server;
    if (spec.is_image()) return start_container(server, folders);
    server.arguments.insert(server.arguments.begin(), instrument.wrapper.begin(), instrument.wrapper.end());
    server.has_own_network = subject_.needs_own_network;
    tree_ = ProcessTree::below(process_.emplace(server).supervisor());
    if (server.has_own_network) endpoint_.network_of = process_->supervisor();
}

fs::path Server::own_folder() const {
    return subject_.spec.is_image() ? folder_->open_folder("files") : folder_->path();
}

/// With each `${NAME}` taken from the environment.
std::string Server::expanded(std::string_view text) {
    std::string result;
    for (const Piece& piece : pieces_of(text)) {
        const std::string name{piece.text};
        if (piece.kind != Piece::Kind::secret) {
            result += piece.kind == Piece::Kind::name ? "{" + name + "}" : name;
        } else if (const char* value =
                       name == "PORT" ? values_.at("port").c_str() : std::getenv(name.c_str())) {
            result += value;
        } else {
            result += "${" + name + "}";
            problems_.note(ProblemCode::unknown_name, {},
                           fmt::format("server.env has ${{{0}}}, which is not set, so that text was passed "
                                       "on as it stands. Export {0}.",
                                       name));
        }
    }
    return result;
}

/// They lie in its own folder, which other users cannot enter. A sweep's own {NAME} goes before any of them.
void Server::provide_files() {
    const ServerSpec& spec = subject_.spec;
    const std::string text = placeholder_text(spec);
    for (const auto& [name, content] : key_files_for(text)) {
        const fs::path file = own_folder() / (name + ".pem");
        if (!values_.try_emplace(name, file).second) continue;
        write_file(file, content);
        if (!spec.is_image()) fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    }
    for (auto& [name, value] : values_) {
        if (!spec.is_image() || !name.starts_with("reply") || !subject_.is_own_rung) continue;
        write_file(own_folder() / name, try_read(value).value_or(""));
        value = own_folder() / name;
    }
    const bool takes_path = !values_.contains("socket") && has_placeholder(text, "socket");
    if (!takes_path && !spec.socket) return;
    endpoint_.path = spec.socket.value_or(own_folder() / "socket");
    values_.try_emplace("socket", endpoint_.path);
    if (endpoint_.path.size() > loadgen::longest_socket_path)
        throw UsageError{endpoint_.path +
                         " is too long for a Unix socket. Use a shorter path, or a shorter TMPDIR."};
}

Launch Server::step(const std::string& command) const {
    return {in_shell(fill_command(command, values_)), subject_.spec.folder, environment_};
}

void Server::set_up(const Launch& launch) {
    const int status = set_up_command_.emplace(launch).wait_for_end();
    if (status == 0) return;
    problems_.fail(
        ProblemCode::server_exited, subject_.name,
        fmt::format("The setup command of {} {}. Mend server.setup.", subject_.name, describe_status(status)),
        set_up_command_->stop());
}

CleanUp::~CleanUp() {
    if (!launch) return;
    try {
        if (Process{*launch}.wait(teardown_limit) == 0) return;
        problems.note(
            ProblemCode::adjusted, {},
            fmt::format("The {} command failed, so something may be left behind. Run it by hand.", name));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "layerbench: %s did not run: %s\n", name, error.what());
    }
}

Server::SocketFile::~SocketFile() {
    if (path.empty()) return;
    try {
        if (fs::is_socket(path) && listeners_at({.path = path}).empty()) fs::remove(path);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "layerbench: %s was not removed: %s\n", path.c_str(), error.what());
    }
}

Server::CheckoutGuard::~CheckoutGuard() {
    try {
        if (checkout != nullptr) checkout->restore_after_process();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "layerbench: a checkout was not restored: %s\n", error.what());
    } catch (...) {
        return;  // The run is being stopped, and the next one restores it.
    }
}

void Server::attach() {
    endpoint_ = *subject_.spec.running_at;
    const auto listeners = listeners_at(endpoint_);
    if (listeners.empty() && !endpoint_.is_unix() && !udp_sockets_on(endpoint_.port).empty())
        fail(ProblemCode::wrong_protocol, only_udp);
    const auto at = [&](const Listener& listener) { return listener.endpoint == endpoint_; };
    if (std::ranges::none_of(listeners, at) && endpoint_.address == "127.0.0.1" &&
        std::ranges::any_of(listeners,
                            [](const Listener& listener) { return listener.endpoint.address == "::1"; })) {
        endpoint_.address = "::1";
    }
    tree_ = ProcessTree::around(socket_owners(all_processes()).of(listeners));
}

bool Server::was_given(std::uint16_t port) const {
    if (container_ && !has_placeholder(placeholder_text(subject_.spec), "port")) return false;
    return port == endpoint_.port ||
           (values_.contains("port2") && values_.at("port2") == std::to_string(port));
}

std::vector<pid_t> Server::serving_processes() const {
    return socket_owners(tree_->processes()).of(listeners_at(endpoint_));
}

loadgen::Workload Server::workload() const {
    loadgen::Workload workload = setup_.workload();
    workload.link = link_;
    workload.streams = std::clamp(subject_.most_streams.value_or(workload.streams), 1U, workload.streams);
    if (subject_.events > 0) workload.streams = 1;  // Each reply ends its connection.
    for (std::size_t index = 0; index < workload.scenario.routes.size(); ++index) {
        loadgen::Route& route = workload.scenario.routes[index];
        if (subject_.is_own_rung) ask_only_for_success(route);
        if (!subject_.expectations.empty()) route.expectation = subject_.expectations[index];
        // A control below the protocol gives every reply as HTTP/1.1, where gRPC's status is only a header.
        if (link_.protocol == ProtocolKind::http1 && route.expectation.status < 100)
            route.expectation.status.reset();
        if (subject_.needs_tags) route.request.add_tag();
    }
    workload.scenario.events = subject_.events;
    workload.timeout *= slowdown_;
    return workload;
}

loadgen::Workload Server::next_workload(unsigned users) {
    loadgen::Workload next = workload();
    next.seed = loadgen::seed_for(next.seed, generators_++);
    next.first_user = std::exchange(users_, users_ + users);
    return next;
}

ProbeTotals Server::read_probes() const {
    ProbeTotals totals;
    if (probe_reader_) probe_reader_->read(totals);
    return totals;
}

void Server::look_for_lost(const std::vector<pid_t>& processes) {
    const auto living = tree_->processes();
    if (std::ranges::all_of(processes,
                            [&](pid_t process) { return std::ranges::count(living, process) > 0; }))
        return;
    note(ProblemCode::workers_replaced,
         "Some of its processes ended under load. Unless it recycles workers by design, they crashed: "
         "check its log before you trust these figures.");
}

Duration Server::shut_down() {
    const Duration before = tree_->usage().cpu;
    container_ && !tree_->is_within_reach() ? container_->terminate() : tree_->terminate();
    const auto began = Clock::now();
    TreeUsage latest = tree_->usage();
    Duration most = std::max(before, latest.cpu);  // Nobody keeps the time of a container that has ended.
    for (auto worked_at = began;
         latest.processes > 0 && Clock::now() < std::min(worked_at + 1s, began + shutdown_limit);) {
        pause_for(20ms);
        const TreeUsage now = tree_->usage();
        if (now.cpu > latest.cpu + 1ms) worked_at = Clock::now();
        latest = now;
        most = std::max(most, now.cpu);
    }
    return most - before;
}

void Server::stop_and_check_preloads() {
    if (!process_) return;
    for (const std::string_view line : split(process_->stop(), "\n")) {
        if (line.find("cannot be preloaded") == std::string_view::npos) continue;
        const auto quoted = split(line, "'");
        return note(ProblemCode::adjusted,
                    fmt::format("{} could not be preloaded, so these figures are without it. Install it, or "
                                "give its whole path.",
                                quoted.size() > 2 ? secrets_.redact(quoted[1]) : "A library"));
    }
}

std::optional<std::string> Server::how_it_ended(Duration patience) {
    if (!process_) return std::nullopt;
    if (!process_->is_down()) pause_for(patience);
    if (!process_->is_down()) return std::nullopt;
    return describe_status(*process_->wait(1s));
}

void Server::check_alive() {
    dependencies_.check_alive();
    if (!process_ || !process_->is_down()) return;
    const int status = *process_->wait(1s);
    const std::string end = describe_status(status);
    if (status == 0) fail(ProblemCode::server_exited, end + ". It must keep running until it is stopped.");
    if (!has_answered_)
        fail(ProblemCode::server_exited, fmt::format("{}. Run its {} by hand to see why: {}", end,
                                                     container_ ? "container" : "command", subject_.label));
    fail(ProblemCode::server_exited,
         end +
             " under load, after it had started well. If its output does not say why, start it in a debugger "
             "or with a sanitizer, and load it with: layerbench ladder --url http://127.0.0.1:PORT");
}

}  // namespace layerbench
