#include "harness/system/container.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <random>
#include <sstream>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/engine.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

void copy_volume(const std::string& source, const fs::path& copy) {
    if (!source.starts_with('/') || !fs::exists(source)) {
        fs::create_directory(copy);
        return fs::permissions(copy, fs::perms::all);  // The container may run as any user.
    }
    const Finished copied = run({{"cp", "--archive", "--reflink=auto", "--", fs::canonical(source), copy}});
    if (copied.status != 0)
        throw UsageError{
            fmt::format("{} is mounted for writing, so each side gets a copy, and that failed. Mount it "
                        "read-only, or run layerbench as root.\n{}",
                        source, copied.output)};
}

/// For --volume. No side may change another's data, nor the user's. So a named volume starts empty, and what
/// may be written of the host's is copied.
std::string mount_of(const Volume& volume, const fs::path& own_folder, const fs::path& side_folder) {
    const bool is_of_host = volume.source.starts_with('/');
    if (!is_of_host && !volume.is_shared) return volume.target;
    fs::path source = volume.source;
    if (!is_of_host || (!fs::is_other(source) && (volume.is_shared || !volume.is_read_only))) {
        source = (volume.is_shared ? side_folder : own_folder) / fingerprint(volume.source);
        if (!fs::exists(source)) copy_volume(volume.source, source);
    }
    return source.string() + ":" + volume.target + (volume.is_read_only ? ":ro" : "");
}

/// Whether a process of this host has that id and is in this container. An engine in a virtual machine gives
/// ids of its own kernel.
bool runs_here(pid_t process, const std::string& container) {
    return std::ranges::any_of(std::array{"cgroup", "mountinfo"}, [&](const char* file) {
        return try_read(fmt::format("/proc/{}/{}", process, file)).value_or("").find(container) !=
               std::string::npos;
    });
}

}  // namespace

Container::Container(const ImageSpec& image, ContainerPlan plan, const Placeholders& values)
    : name_{fmt::format("layerbench-{}-{:08x}", ::getpid(), std::random_device{}())} {
    const Service& service = image.service;
    std::vector<std::string>& words = launch_.arguments;
    const auto add = [&](const std::vector<std::string>& more) {
        words.insert(words.end(), more.begin(), more.end());
    };
    // A health check would run on the server's CPUs, and a log file would cost the engine's.
    add({"/bin/sh", "-c", R"(exec "$@" )" + plan.arguments, "sh", engine(), "run", "--rm", "--interactive",
         "--sig-proxy=false", "--pull=never", "--log-driver=none", "--no-healthcheck", "--name", name_,
         "--cidfile", folder_.path() / "id", fmt::format("--cpuset-cpus={}", fmt::join(plan.cpus, ","))});
    if (plan.on_host_network || service.on_host_network) add({"--network=host"});

    // Arguments can be read by anyone on the host. A file of variables has no way to write a line break.
    plan.environment.insert(service.environment.begin(), service.environment.end());
    std::string lines;
    for (const auto& [name, value] : plan.environment) {
        const bool fits_line = value.find_first_of("\r\n") == std::string::npos;
        lines += fits_line ? fmt::format("{}={}\n", name, value) : name + "\n";
        if (!fits_line || name == "PORT") launch_.environment[name] = value;
    }
    add({"--env-file", variables_.emplace(lines).path()});

    for (const Volume& volume : service.volumes)
        add({"--volume", mount_of(volume, folder_.path(), plan.side_folder)});
    for (const auto& [target, source] : plan.mounts) add({"--volume", source.string() + ":" + target});
    add(plan.options);
    add(service.options);
    for (const std::string& option : image.options) add({fill_text(option, values)});
    if (!service.entrypoint.empty()) add({"--entrypoint=" + service.entrypoint.front()});
    add({image.pinned.value().id});
    if (!service.entrypoint.empty()) add({service.entrypoint.begin() + 1, service.entrypoint.end()});
    if (plan.arguments.empty()) add(service.command);
    launch_.release = fmt::format("exec {} rm --force --volumes {}", shell_quote(engine()), name_);
}

std::optional<pid_t> Container::wait_for_start(Process& client, Duration limit) {
    bool was_missing = false;
    for (const auto deadline = Clock::now() + limit; !client.wait(10ms) && Clock::now() < deadline;
         throw_if_interrupted()) {
        const std::string id{trimmed(try_read(folder_.path() / "id").value_or(""))};
        if (id.empty()) continue;
        constexpr const char* wanted =
            "{{.State.Pid}} {{.HostConfig.NetworkMode}}{{range .NetworkSettings.Networks}} "
            "{{.IPAddress}}{{end}}";
        std::istringstream facts{ask_engine({"container", "inspect", "--format", wanted, id}).output};
        pid_t first = 0;
        std::string network;
        facts >> first >> network >> address_;
        if (first == 0) continue;
        if (!runs_here(first, id)) {
            // It may just have ended. The engine knows that well before it has removed the container.
            if (!std::exchange(was_missing, true)) {
                client.wait(2s);
                continue;
            }
            throw UsageError{fmt::format(
                "{} runs its containers where their processes cannot be seen: on another machine, in a "
                "virtual one, "
                "or outside the container that layerbench is in. Run layerbench on the engine's own host.",
                engine())};
        }
        if (network == "host") address_ = "127.0.0.1";
        own_network_ = network == "host" ? 0 : first;
        return first;
    }
    return std::nullopt;
}

Launch Container::inside(std::vector<std::string> command) const {
    command.insert(command.begin(), {engine(), "exec", name_});
    return {std::move(command)};
}

void Container::terminate() const {
    ask_engine({"kill", "--signal=TERM", name_});
}

void copy_code_of(const std::vector<pid_t>& processes, const fs::path& target) {
    for (const pid_t process : processes) {
        std::ifstream maps{fmt::format("/proc/{}/maps", process)};
        for (std::string line; std::getline(maps, line);) {
            const std::size_t path = line.find('/');
            if (line.find(" r-xp ") == std::string::npos || path == std::string::npos) continue;
            const fs::path copy = target / line.substr(path + 1);
            fs::create_directories(copy.parent_path());
            std::error_code gone;
            fs::copy_file(fmt::format("/proc/{}/root{}", process, line.substr(path)), copy,
                          fs::copy_options::skip_existing, gone);
        }
    }
}

}  // namespace layerbench
