#include "harness/config/profile_file.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/sweep.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/traffic_tables.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

using Entry = TomlTable::Entry;

constexpr unsigned profile_format = 1;

/// Text that ends up in a command line or an environment, where a NUL would cut it short.
std::string command_text(const Entry& entry) {
    std::string text = entry.text();
    if (text.find('\0') != std::string::npos) throw BadValue{"must not hold a NUL character"};
    return text;
}

TomlTable::Readers image_readers(ImageSpec& image) {
    return {{"image", [&](const Entry& e) { image.name = trimmed(command_text(e)); }},
            {"run_options", [&](const Entry& e) {
                 image.options.clear();
                 for (const Entry& item : e.items()) image.options.push_back(command_text(item));
             }}};
}

void read_server(const TomlTable& table, ServerSpec& server,
                 fs::path (Entry::*path_of_template)() const = &Entry::existing_path,
                 TomlTable::Readers readers = {}) {
    readers.merge(image_readers(server.image));
    readers.insert({
        {"command", [&](const Entry& e) { server.command = command_text(e); }},
        {"compose", [&](const Entry& e) { server.compose = e.path(); }},
        {"service", [&](const Entry& e) { server.service = e.text(); }},
        {"build", [&](const Entry& e) { server.build = command_text(e); }},
        {"build_first", [&](const Entry& e) { server.build_first = parse_flag(e.text()); }},
        {"with",
         [&](const Entry& e) {
             server.with.clear();
             for (const Entry& item : e.items()) server.with.push_back(item.path());
         }},
        {"setup", [&](const Entry& e) { server.setup = command_text(e); }},
        {"teardown", [&](const Entry& e) { server.teardown = command_text(e); }},
        {"cwd", [&](const Entry& e) { server.folder = e.path(); }},
        {"template", [&](const Entry& e) { server.template_file = (e.*path_of_template)(); }},
        {"ready_path", [&](const Entry& e) { server.ready_path = parse_path(e.text()); }},
        {"start_timeout",
         [&](const Entry& e) { server.start_timeout = parse_duration(e.text(), 100ms, longest_time); }},
        {"warmup", [&](const Entry& e) { server.warmup = parse_duration(e.text(), 0s, longest_time); }},
        {"exclusive", [&](const Entry& e) { server.exclusive = parse_flag(e.text()); }},
        {"port", [&](const Entry& e) { server.port = parse_port(e.text()); }},
        {"socket", [&](const Entry& e) { server.socket = fs::absolute(e.path()).lexically_normal(); }},
        {"env",
         [&](const Entry& e) {
             for (const Entry& variable : e.table().entries()) {
                 if (toml_key(variable.key()) != variable.key())
                     variable.refuse("is not a valid variable name");
                 variable.with([&](const Entry& v) { server.environment[v.key()] = command_text(v); });
             }
         }},
    });
    table.read(readers);
    if (server.build_first && server.build.empty())
        throw BadValue{"has build_first, and no build. Give the command that builds it."};
}

void read_rungs(const Entry& entry, std::vector<RungSpec>& rungs) {
    rungs.clear();
    if (entry.is_list() && entry.items().empty()) return;
    for (const TomlTable& table : entry.tables()) {
        RungSpec rung;
        read_server(table, rung.server, &Entry::existing_path,
                    {{"name", [&](const Entry& e) { rung.name = e.text(); }}});
        if (rung.server.compose)
            throw BadValue{"shares the compose file of [server]. Give it an image or a command."};
        add_rung(std::move(rung), rungs);
    }
}

void read_dependency(const Entry& entry, DependencySpec& dependency) {
    if (toml_key(entry.key()) != entry.key())
        entry.refuse("must be named with letters, digits, - and _ alone");
    TomlTable::Readers readers = image_readers(dependency.image);
    readers.insert({
        {"command", [&](const Entry& e) { dependency.command = command_text(e); }},
        {"ready", [&](const Entry& e) { dependency.ready = command_text(e); }},
        {"port", [&](const Entry& e) { dependency.port = parse_port(e.text()); }},
        {"shared", [&](const Entry& e) { dependency.shared = parse_flag(e.text()); }},
        {"pid_file", [&](const Entry& e) { dependency.pid_file = e.path(); }},
        {"start_timeout",
         [&](const Entry& e) { dependency.start_timeout = parse_duration(e.text(), 100ms, longest_time); }},
    });
    entry.table().read(readers);
    if (!dependency.is_started() && !dependency.port && !dependency.pid_file) {
        entry.refuse(
            "needs a command or an image to start it, or the port or pid_file of one that is running");
    }
}

void read_dependencies(const TomlTable& table, std::map<std::string, DependencySpec>& dependencies) {
    for (const Entry& each : table.entries()) read_dependency(each, dependencies[each.key()]);
}

void read_fault(const TomlTable& table, FaultSpec& fault) {
    table.read({
        {"start", [&](const Entry& e) { fault.start = command_text(e); }},
        {"clear", [&](const Entry& e) { fault.clear = command_text(e); }},
    });
    if (fault.start.empty() || fault.clear.empty()) throw BadValue{"needs two commands: start and clear"};
}

void read_sweep(const TomlTable& table, std::vector<Axis>& axes) {
    axes.clear();
    for (const Entry& axis : table.entries())
        axis.with([&](const Entry& e) { axes.push_back(make_axis(e.key(), e.texts())); });
}

void read_load(const TomlTable& table, LoadSpec& load) {
    TomlTable::Readers readers;
    for (const auto& setting : load_settings()) {
        readers[setting.first] = [&](const Entry& e) { setting.second.set(load, e.text()); };
    }
    table.read(readers);
}

std::string parse_tls_name(const std::string& text, std::size_t shortest) {
    if (text.size() < shortest || text.size() > 255 || text.find('\0') != std::string::npos)
        throw BadValue{fmt::format("must have {} to 255 characters", shortest)};
    return text;
}

void read_connection(const TomlTable& table, LoadSpec& load) {
    ConnectionSpec& connection = load.connection;
    loadgen::TlsSettings& tls = connection.tls_settings;
    const auto file = [](const Entry& e) { return fs::absolute(e.existing_path()).string(); };
    TomlTable::Readers readers{
        {"requests",
         [&](const Entry& e) { load_settings().at("requests_per_connection").set(load, e.text()); }},
        {"sni",
         [&](const Entry& e) { connection.has_own_sni = true, tls.sni = parse_tls_name(e.text(), 0); }},
        {"alpn",
         [&](const Entry& e) {
             tls.alpn.emplace();
             for (const std::string& name : e.texts()) tls.alpn->push_back(parse_tls_name(name, 1));
         }},
        {"ca_file", [&](const Entry& e) { tls.ca_file = file(e); }},
        {"client_cert", [&](const Entry& e) { tls.client_cert = file(e); }},
        {"client_key", [&](const Entry& e) { tls.client_key = file(e); }},
        {"resumption", [&](const Entry& e) { tls.resumption = parse_flag(e.text()); }},
        {"binary", [&](const Entry& e) { connection.binary = parse_flag(e.text()); }},
        {"greetings", [&](const Entry& e) { connection.greetings = parse_count(e.text(), 0, 1000); }},
    };
    for (const auto& setting : load_settings()) {
        if (setting.second.is_of_connection)
            readers[setting.first] = [&](const Entry& e) { setting.second.set(load, e.text()); };
    }
    table.read(readers);
    if (tls.client_cert.empty() && !tls.client_key.empty())
        throw BadValue{"has client_key, and no client_cert. Give the certificate too."};
}

void read_compare(const TomlTable& table, std::vector<Metric>& ignored) {
    table.read({{"ignore", [&](const Entry& e) { ignored = parse_ignored(e.texts()); }}});
}

/// `readers` are for the keys that only this table may have.
void read_profile(const TomlTable& table, Profile& profile, TomlTable::Readers readers = {}) {
    std::optional<Entry> mix;
    readers.insert({
        {"requests", [&](const Entry& e) { mix = e; }},
        {"session", [&](const Entry& e) { profile.session = read_session(e); }},
        {"variables", [&](const Entry& e) { read_variables(e.table(), profile.variables); }},
        {"server",
         [&](const Entry& e) {
             read_server(e.table(), profile.server ? *profile.server : profile.server.emplace());
         }},
        {"rungs", [&](const Entry& e) { read_rungs(e, profile.rungs); }},
        {"ceiling", [&](const Entry& e) { profile.ceiling = trimmed(e.text()); }},
        {"request", [&](const Entry& e) { read_request(e.table(), profile.request); }},
        {"expect", [&](const Entry& e) { read_expect(e.table(), profile.expect); }},
        {"load", [&](const Entry& e) { read_load(e.table(), profile.load); }},
        {"connection", [&](const Entry& e) { read_connection(e.table(), profile.load); }},
        {"compare", [&](const Entry& e) { read_compare(e.table(), profile.ignored); }},
        {"fault", [&](const Entry& e) { read_fault(e.table(), profile.fault.emplace()); }},
        {"sweep", [&](const Entry& e) { read_sweep(e.table(), profile.axes); }},
        {"dependencies", [&](const Entry& e) { read_dependencies(e.table(), profile.dependencies); }},
    });
    table.read(readers);
    if (mix) profile.requests = read_mix(*mix, profile);
}

/// Another endpoint shares the server, the load, the variables, the login and the headers, but not the rest
/// of the request: a search is no POST just because the first profile is.
Profile read_named(const Entry& entry, const Profile& top) {
    Profile profile = top;
    profile.name = entry.key();
    profile.request = {.headers = top.request.headers};
    profile.expect = {};
    profile.requests.clear();
    read_profile(entry.table(), profile);
    if (profile.server) profile.server->named_profile = profile.name;
    return profile;
}

std::optional<TomlTable> table_of_profile(const TomlTable& top, const std::string& name) {
    for (const Entry& entry : top.entries()) {
        if (entry.key() != "profiles") continue;
        for (const Entry& named : entry.table().entries()) {
            if (named.key() == name) return named.table();
        }
    }
    return std::nullopt;
}

/// The files that another revision names need not be here, and its workload is of no concern.
void read_only_server(const TomlTable& table, RevisedServer& server) {
    for (const Entry& entry : table.entries()) {
        entry.with([&](const Entry& e) {
            if (e.key() == "server") read_server(e.table(), server.spec, &Entry::path);
            if (e.key() == "dependencies") read_dependencies(e.table(), server.dependencies);
        });
    }
}

}  // namespace

std::vector<Profile> read_profile_file(const fs::path& file, const std::string& name) {
    Profile top;
    top.name = name;
    std::vector<Entry> named;
    read_profile(TomlTable::load(file), top,
                 {{"profiles", [&](const Entry& e) { named = e.table().entries(); }},
                  {"format", format_reader(profile_format)}});

    std::vector<Profile> profiles{top};
    for (const Entry& entry : named) {
        if (entry.key() == name) entry.refuse("has the name of the file's own profile. Rename it.");
        profiles.push_back(read_named(entry, top));
    }
    for (Profile& profile : profiles) {
        if (profile.server) profile.server->file = file;
    }
    return profiles;
}

RevisedServer read_revised_server(std::string text, const ServerSpec& current) {
    const TomlTable top =
        TomlTable::parse(without_byte_order_mark(std::move(text), current.file), current.file);
    RevisedServer server{{.file = current.file, .named_profile = current.named_profile}};
    read_only_server(top, server);
    if (current.named_profile.empty()) return server;
    auto named = table_of_profile(top, current.named_profile);
    server.lacks_profile = !named;
    if (!named) named = table_of_profile(TomlTable::load(current.file), current.named_profile);
    read_only_server(named.value(), server);
    return server;
}

Profile read_ready_profile(const fs::path& file, const Profile& project) {
    const TomlTable table = TomlTable::load(file);
    const auto has = [&](std::string_view key) {
        return std::ranges::count(table.entries(), key, &Entry::key) != 0;
    };
    Profile profile;
    if (project.server && has("sweep") && !has("server") && !has("request")) {
        profile = project;
        profile.inherited_axes = project.axes;
        profile.fault.reset();
    }
    profile.name = file.stem();
    read_profile(table, profile, {{"format", format_reader(profile_format)}});
    return profile;
}

}  // namespace layerbench
