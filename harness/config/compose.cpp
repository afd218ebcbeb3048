#include "harness/config/compose.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/values.hpp"
#include "harness/system/engine.hpp"

// Compose 1 leaves some values in their short forms, and Compose 2 gives all in their long ones.
namespace layerbench {
namespace {

/// An empty node where there is none.
YAML::Node member_at(const YAML::Node& node, std::string_view path) {
    const std::size_t dot = std::min(path.find('.'), path.size());
    const std::string key{path.substr(0, dot)};
    if (!node.IsMap() || !node[key]) return {};
    return dot == path.size() ? node[key] : member_at(node[key], path.substr(dot + 1));
}

/// Compose doubles each $ again as it prints.
std::string composed_text(const YAML::Node& node) {
    return node.IsScalar() ? replace_all(node.Scalar(), "$$", "$") : "";
}

/// Of a list, or of one value. A map's are KEY=VALUE.
std::vector<std::string> composed_texts(const YAML::Node& node) {
    if (node.IsScalar()) return {composed_text(node)};
    std::vector<std::string> texts;
    for (const auto& item : node) {
        if (node.IsSequence()) {
            texts.push_back(composed_text(item));
        } else if (!item.second.IsNull()) {
            texts.push_back(item.first.Scalar() + "=" + composed_text(item.second));
        }
    }
    return texts;
}

/// A command in one string is split at its quotes, and nothing in it is expanded.
std::vector<std::string> composed_command(const YAML::Node& node) {
    if (!node.IsScalar()) return composed_texts(node);
    const std::string text = composed_text(node);
    std::vector<std::string> words;
    char quote = 0;
    bool is_between = true;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
            is_between = true;
            continue;
        }
        if (std::exchange(is_between, false)) words.emplace_back();
        if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
            quote = quote == 0 ? c : '\0';
        } else {
            const bool escapes =
                c == '\\' && (quote == 0 || (quote == '"' && (text[at + 1] == '"' || text[at + 1] == '\\')));
            words.back() += escapes ? text[++at] : c;
        }
    }
    return words;
}

std::vector<std::string> build_arguments(const YAML::Node& build) {
    if (build.IsNull()) return {};
    const fs::path context = composed_text(build.IsScalar() ? build : member_at(build, "context"));
    std::vector<std::string> arguments;
    for (const std::string& file : composed_texts(member_at(build, "dockerfile")))
        arguments.push_back("--file=" + (context / file).string());
    for (const auto& [key, option] :
         {std::pair{"args", "--build-arg="}, {"target", "--target="}, {"network", "--network="}}) {
        for (const std::string& value : composed_texts(member_at(build, key)))
            arguments.push_back(option + value);
    }
    arguments.push_back(context);
    return arguments;
}

void read_volume(const YAML::Node& volume, Service& service) {
    std::string source = composed_text(member_at(volume, "source"));
    std::string target = composed_text(member_at(volume, "target"));
    bool is_read_only = member_at(volume, "read_only").as<bool>(false);
    if (const std::string text = composed_text(volume); !text.empty()) {
        const std::vector<std::string_view> parts = split(text, ":");
        source = parts.size() > 1 ? parts[0] : "";
        target = parts[parts.size() > 1 ? 1 : 0];
        is_read_only = parts.size() > 2 && std::ranges::count(split(parts[2], ","), "ro") > 0;
    }
    if (composed_text(member_at(volume, "type")) == "tmpfs") {
        service.options.push_back("--tmpfs=" + target);
    } else {
        service.volumes.push_back({source, target, is_read_only});
    }
}

void mark_shared_volumes(const std::vector<Service*>& services) {
    std::map<std::string, std::vector<Volume*>> by_source;
    for (Service* service : services) {
        for (Volume& volume : service->volumes) by_source[volume.source].push_back(&volume);
    }
    by_source.erase("");
    for (const auto& [source, uses] : by_source) {
        for (Volume* use : uses)
            use->is_shared = uses.size() > 1 && !std::ranges::all_of(uses, &Volume::is_read_only);
    }
}

void read_files(const YAML::Node& project, const YAML::Node& node, Service& service) {
    for (const YAML::Node& volume : member_at(node, "volumes")) read_volume(volume, service);
    for (const auto& [kind, folder] : {std::pair{"secrets", "/run/secrets"}, {"configs", "/"}}) {
        for (const YAML::Node& use : member_at(node, kind)) {
            const std::string name = composed_text(use.IsScalar() ? use : member_at(use, "source"));
            const std::string file = composed_text(member_at(member_at(project, kind)[name], "file"));
            const std::string target = composed_text(member_at(use, "target"));
            if (file.empty())
                throw UsageError{fmt::format("{} of the service {} is in no file. Give it one with `file:`.",
                                             name, service.name)};
            service.options.push_back(fmt::format(
                "--volume={}:{}:ro", file, (fs::path{folder} / (target.empty() ? name : target)).string()));
        }
    }
}

void read_options(const YAML::Node& node, Service& service) {
    static const std::vector<std::pair<const char*, const char*>> options{
        {"user", "--user"},
        {"working_dir", "--workdir"},
        {"hostname", "--hostname"},
        {"init", "--init"},
        {"read_only", "--read-only"},
        {"privileged", "--privileged"},
        {"cap_add", "--cap-add"},
        {"cap_drop", "--cap-drop"},
        {"security_opt", "--security-opt"},
        {"sysctls", "--sysctl"},
        {"tmpfs", "--tmpfs"},
        {"shm_size", "--shm-size"},
        {"group_add", "--group-add"},
        {"cpus", "--cpus"},
        {"cpu_quota", "--cpu-quota"},
        {"cpu_period", "--cpu-period"},
        {"mem_limit", "--memory"},
        {"pids_limit", "--pids-limit"},
        {"deploy.resources.limits.cpus", "--cpus"},
        {"deploy.resources.limits.memory", "--memory"}};
    for (const auto& [key, option] : options) {
        for (const std::string& value : composed_texts(member_at(node, key)))
            service.options.push_back(option + ("=" + value));
    }
    for (const std::string& host : composed_texts(member_at(node, "extra_hosts")))
        service.options.push_back("--add-host=" + replace_all(host, "=", ":"));
    for (const auto& limit : member_at(node, "ulimits")) {
        service.options.push_back(fmt::format("--ulimit={}={}", limit.first.Scalar(),
                                              limit.second.IsScalar()
                                                  ? limit.second.Scalar()
                                                  : composed_text(member_at(limit.second, "soft")) + ":" +
                                                        composed_text(member_at(limit.second, "hard"))));
    }
}

Service read_service(const YAML::Node& project, const std::string& name) {
    const YAML::Node node = project["services"][name];
    const YAML::Node test = member_at(node, "healthcheck.test");
    Service service{
        .name = name,
        .image = composed_text(member_at(node, "image")),
        .build = build_arguments(member_at(node, "build")),
        .entrypoint = composed_command(member_at(node, "entrypoint")),
        .command = composed_command(member_at(node, "command")),
        .health = test.IsScalar() ? in_shell(composed_text(test)) : health_command(composed_texts(test)),
        .aliases = composed_texts(member_at(node, "container_name")),
        .on_host_network = composed_text(member_at(node, "network_mode")) == "host"};
    for (const std::string& variable : composed_texts(member_at(node, "environment")))
        service.environment[variable.substr(0, variable.find('='))] = variable.substr(variable.find('=') + 1);
    for (const char* key : {"ports", "expose"}) {
        for (const YAML::Node& port : member_at(node, key)) {
            const std::string text = composed_text(port.IsScalar() ? port : member_at(port, "target"));
            if (!text.ends_with("/udp") && composed_text(member_at(port, "protocol")) != "udp")
                service.ports.push_back(
                    static_cast<std::uint16_t>(std::atoi(text.substr(text.rfind(':') + 1).c_str())));
        }
    }
    std::ranges::copy(composed_texts(member_at(node, "hostname")), std::back_inserter(service.aliases));
    for (const auto& network : member_at(node, "networks"))
        std::ranges::copy(composed_texts(member_at(network.second, "aliases")),
                          std::back_inserter(service.aliases));
    read_files(project, node, service);
    read_options(node, service);
    return service;
}

/// Adds all that the service needs, however indirectly. Returns those that it names itself.
std::vector<std::string> add_needs_of(const std::string& name, const YAML::Node& project,
                                      std::map<std::string, DependencySpec>& dependencies) {
    std::vector<std::string> names;
    const YAML::Node needs = member_at(project["services"][name], "depends_on");
    for (const auto& need : needs) {
        const std::string& other = names.emplace_back(needs.IsMap() ? need.first.Scalar() : need.Scalar());
        if (!dependencies.contains(other)) {
            const Service service = read_service(project, other);
            dependencies[other] = {.image = {.service = service}, .shared = service.on_host_network};
            dependencies[other].after = add_needs_of(other, project, dependencies);
        }
        if (needs.IsMap() &&
            composed_text(member_at(need.second, "condition")) == "service_completed_successfully")
            dependencies[other].runs_once = true;
    }
    return names;
}

}  // namespace

void use_compose(ServerSpec& server, std::map<std::string, DependencySpec>& dependencies) {
    if (server.compose) {
        use_services(resolved_compose_file(*server.compose), server, dependencies);
    } else if (!server.service.empty()) {
        throw UsageError{
            "a service is one of a compose file's. Give that with --compose FILE, or server.compose."};
    }
}

void use_services(const std::string& resolved, ServerSpec& server,
                  std::map<std::string, DependencySpec>& dependencies) {
    const YAML::Node project = YAML::Load(resolved);
    std::vector<std::string> known;
    for (const auto& service : member_at(project, "services")) known.push_back(service.first.Scalar());
    const std::string name = server.service.empty() && known.size() == 1 ? known.front() : server.service;
    if (std::ranges::count(known, name) == 0)
        throw UsageError{fmt::format("name the service of {} to measure, with --service or server.service.{}",
                                     server.compose.value_or("the compose file").string(),
                                     suggest(name, known))};
    server.image.service = read_service(project, name);
    std::erase_if(dependencies, [](const auto& each) { return !each.second.image.service.name.empty(); });
    add_needs_of(name, project, dependencies);
    std::vector<Service*> services{&server.image.service};
    for (auto& [other, dependency] : dependencies) services.push_back(&dependency.image.service);
    mark_shared_volumes(services);
}

}  // namespace layerbench
