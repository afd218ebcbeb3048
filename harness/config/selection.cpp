#include "harness/config/selection.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/compose.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/files.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/listeners.hpp"

namespace layerbench {
namespace {

Profile find_profile(const std::string& wanted, const std::vector<Profile>& project) {
    std::vector<std::string> known;
    for (const Profile& profile : project) {
        if (profile.name == wanted) return profile;
        known.push_back(profile.name);
    }
    const fs::path as_file{wanted};
    const auto read_as_file = [&] {
        Profile profile =
            read_profile_file(as_file, as_file.filename() == project_file ? "default" : as_file.stem())
                .front();
        profile.file = as_file;
        return profile;
    };
    if (as_file.has_parent_path() || as_file.has_extension()) return read_as_file();
    for (const auto& entry : fs::directory_iterator{bundled_profiles()}) {
        if (entry.path().extension() != ".toml") continue;
        const std::string name = entry.path().stem();
        if (name == wanted) return read_ready_profile(entry.path(), project.front());
        known.push_back(name);
    }
    if (std::error_code ignored; fs::is_regular_file(as_file, ignored)) return read_as_file();
    std::ranges::sort(known);
    throw UsageError{"there is no profile \"" + wanted + "\"." + suggest(wanted, known)};
}

/// One request takes the place of a mix.
void use_path(const std::string& path, Profile& profile) {
    profile.request.path = path;
    profile.requests.clear();
}

void use_url(const Url& url, Profile& profile) {
    profile.server = ServerSpec{
        .command = url.endpoint.is_unix() ? "unix:" + url.endpoint.path : url.scheme + "://" + url.authority,
        .warmup = profile.server ? profile.server->warmup : std::nullopt,
        .running_at = url.endpoint};
    // A running server has its own dependencies already.
    std::erase_if(profile.dependencies, [](const auto& named) { return named.second.is_started(); });
    if (url.path.size() > 1) use_path(url.path, profile);
    ConnectionSpec& connection = profile.load.connection;
    if (url.scheme == "https" || url.scheme == "wss") connection.tls = true;
    if (url.scheme.starts_with("ws")) connection.protocol = ProtocolKind::websocket;
    if (profile.request.find_header("host") == nullptr && !url.endpoint.is_unix())
        set_header(profile.request, "Host", url.authority);
}

/// `Name: value`, for every request.
void use_header(std::string_view text, Profile& profile) {
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos)
        throw BadValue{"must be 'Name: value', as in 'Accept: application/json'"};
    const std::string_view name = trimmed(text.substr(0, colon));
    set_header(profile.request, name, text.substr(colon + 1));
    for (RouteSpec& route : profile.requests) set_header(route.request, name, text.substr(colon + 1));
}

/// As with curl, `@FILE` stands for a file's bytes.
void use_body(const std::string& text, RequestSpec& request) {
    request.body = text.starts_with('@') ? read_input(text.substr(1), max_body_mib) : text;
    request.body_is_literal = probe::valid_utf8(request.body) != request.body;
    if (request.method == "GET") request.method = "POST";
}

void apply_request(const Selection& selection, Profile& profile) {
    if (selection.path)
        use_path(parse_option("--path", [&] { return parse_path(*selection.path); }), profile);
    if ((selection.method || selection.body) && !profile.requests.empty()) {
        throw UsageError{
            "--method and --body are for one request, and this profile has a mix. Add --path to "
            "send one in its place."};
    }
    if (selection.body) use_body(*selection.body, profile.request);
    if (selection.method)
        profile.request.method = parse_option("--method", [&] { return parse_method(*selection.method); });
    for (const std::string& header : selection.headers)
        parse_option("--header", [&] { use_header(header, profile); });
}

void apply_remote(const Selection& selection, LoadSpec& load) {
    if (selection.listen) {
        load.listen = parse_option("--listen", [&] { return parse_address(*selection.listen); });
        try {
            listen_at(load.listen);
        } catch (const std::system_error&) {
            throw UsageError{"--listen " + load.listen +
                             " is not an address of this host. `ip address` lists them."};
        }
    }
    if (std::ranges::any_of(selection.load_via, [](const std::string& via) { return trimmed(via).empty(); }))
        throw UsageError{"--load-via is empty. Give a command, such as 'ssh gen1'."};
    load.via = selection.load_via;
    load.remote_program = selection.remote_program.value_or(load.remote_program);
    if (!load.via.empty() && !load.generator) load.generator = GeneratorKind::builtin;
}

/// They take the place of the profile's, and so of a ceiling that is gone with those.
void apply_rungs(const Selection& selection, Profile& profile) {
    const auto has_ceiling = [&] {
        return std::ranges::count(profile.rungs, profile.ceiling, &RungSpec::name) > 0;
    };
    const bool had_ceiling = has_ceiling();
    if (!selection.rungs.empty()) profile.rungs.clear();
    for (const std::string& text : selection.rungs) {
        parse_option("--rung", [&] {
            const auto [name, command] = parse_named_command(text);
            RungSpec rung{name};
            use_command(command, rung.server);
            add_rung(std::move(rung), profile.rungs);
        });
    }
    if (had_ceiling && !has_ceiling()) profile.ceiling.clear();
    profile.ceiling = selection.ceiling.value_or(profile.ceiling);
}

void apply_options(const Selection& selection, Profile& profile) {
    if (!profile.server && (selection.choice.names_server() || selection.choice.service))
        profile.server.emplace();
    if (profile.server) selection.choice.apply_to(*profile.server);
    if (selection.build_first && profile.server && !profile.server->build.empty())
        profile.server->build_first = true;
    if (selection.url) parse_option("--url", [&] { use_url(parse_url(*selection.url), profile); });
    if (profile.server) use_compose(*profile.server, profile.dependencies);
    apply_rungs(selection, profile);
    apply_request(selection, profile);
    for (const auto& setting : selection.load) {
        parse_option(option_for(setting.first),
                     [&] { load_settings().at(setting.first).set(profile.load, setting.second); });
    }
    if (selection.tls) profile.load.connection.tls = true;
    apply_remote(selection, profile.load);
}

}  // namespace

void ServerChoice::apply_to(ServerSpec& spec) const {
    if (server && trimmed(*server).empty())
        throw UsageError{"--server is empty. Give the command that starts it."};
    if (compose && !spec.is_image()) spec.command.clear();
    if (compose) spec.compose = *compose;
    spec.service = service.value_or(spec.service);
    if (server) use_command(*server, spec);
}

std::vector<Profile> select_profiles(const Selection& selection, const fs::path& folder) {
    const std::vector<Profile> project = fs::exists(folder / project_file)
                                             ? read_profile_file(folder / project_file, "default")
                                             : std::vector<Profile>(1);
    std::vector<Profile> profiles;
    for (const std::string& name : selection.profiles) {
        Profile profile = find_profile(name, project);
        if (std::ranges::count(profiles, profile.name, &Profile::name) != 0) {
            throw UsageError{"two profiles are called \"" + profile.name + "\". Drop or rename one."};
        }
        profiles.push_back(std::move(profile));
    }
    if (profiles.empty()) profiles.push_back(project.front());
    for (Profile& profile : profiles) {
        if (!profile.server) {
            profile.server = project.front().server;
            if (profile.rungs.empty()) profile.rungs = project.front().rungs;
            if (profile.ceiling.empty()) profile.ceiling = project.front().ceiling;
            profile.dependencies.insert(project.front().dependencies.begin(),
                                        project.front().dependencies.end());
            // Its command may hold a {NAME} that only its own [sweep] gives a value.
            profile.inherited_axes = project.front().axes;
        }
        apply_options(selection, profile);
    }
    return profiles;
}

std::vector<std::string> project_profile_names() {
    std::vector<std::string> names;
    if (!fs::exists(project_file)) return names;
    for (const Profile& profile : read_profile_file(project_file, "default")) names.push_back(profile.name);
    return names;
}

}  // namespace layerbench
