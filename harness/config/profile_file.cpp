#include "harness/config/profile_file.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/sweep.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

using Entry = TomlTable::Entry;

constexpr unsigned profile_format = 1;
constexpr std::size_t max_body_mib = 16;

/// Text that ends up in a command line or an environment, where a NUL would cut it short.
std::string command_text(const Entry& entry) {
    std::string text = entry.text();
    if (text.find('\0') != std::string::npos) throw BadValue{"must not hold a NUL character"};
    return text;
}

fs::path existing(const Entry& entry) {
    fs::path path = entry.path();
    std::error_code ignored;
    if (!fs::exists(path, ignored)) {
        throw BadValue{"names " + path.string() +
                       ", which does not exist. Paths are relative to the profile."};
    }
    return path;
}

void read_server(const TomlTable& table, ServerSpec& server) {
    table.read({
        {"command", [&](const Entry& e) { server.command = command_text(e); }},
        {"build", [&](const Entry& e) { server.build = command_text(e); }},
        {"build_first", [&](const Entry& e) { server.build_first = parse_flag(e.text()); }},
        {"setup", [&](const Entry& e) { server.setup = command_text(e); }},
        {"teardown", [&](const Entry& e) { server.teardown = command_text(e); }},
        {"cwd", [&](const Entry& e) { server.folder = e.path(); }},
        {"template", [&](const Entry& e) { server.template_file = existing(e); }},
        {"ready_path", [&](const Entry& e) { server.ready_path = parse_path(e.text()); }},
        {"start_timeout",
         [&](const Entry& e) { server.start_timeout = parse_duration(e.text(), 100ms, longest_time); }},
        {"warmup", [&](const Entry& e) { server.warmup = parse_duration(e.text(), 0s, longest_time); }},
        {"exclusive", [&](const Entry& e) { server.exclusive = parse_flag(e.text()); }},
        {"port", [&](const Entry& e) { server.port = parse_port(e.text()); }},
        {"env",
         [&](const Entry& e) {
             for (const Entry& variable : e.table().entries()) {
                 if (toml_key(variable.key()) != variable.key())
                     variable.refuse("is not a valid variable name");
                 variable.with([&](const Entry& v) { server.environment[v.key()] = command_text(v); });
             }
         }},
    });
    if (server.build_first && server.build.empty())
        throw BadValue{"has build_first, and no build. Give the command that builds it."};
}

void read_dependency(const Entry& entry, DependencySpec& dependency) {
    if (toml_key(entry.key()) != entry.key())
        entry.refuse("must be named with letters, digits, - and _ alone");
    entry.table().read({
        {"command", [&](const Entry& e) { dependency.command = command_text(e); }},
        {"ready", [&](const Entry& e) { dependency.ready = command_text(e); }},
        {"port", [&](const Entry& e) { dependency.port = parse_port(e.text()); }},
        {"pid_file", [&](const Entry& e) { dependency.pid_file = e.path(); }},
        {"start_timeout",
         [&](const Entry& e) { dependency.start_timeout = parse_duration(e.text(), 100ms, longest_time); }},
    });
    if (dependency.command.empty() && !dependency.port && !dependency.pid_file) {
        entry.refuse("needs a command to start it, or the port or pid_file of one that is running");
    }
}

void set_header(const Entry& entry, std::vector<loadgen::Header>& headers) {
    std::erase_if(headers,
                  [&](const auto& old) { return loadgen::equal_ignoring_case(old.name, entry.key()); });
    headers.push_back(parse_header(entry.key(), entry.text()));
}

void read_request(const TomlTable& table, RequestSpec& request) {
    bool has_body = false;
    const auto set_body = [&](std::string body) {
        if (std::exchange(has_body, true))
            throw BadValue{"is a second body. Keep one of body, body_file and body_bytes."};
        request.body = std::move(body);
    };
    table.read({
        {"method", [&](const Entry& e) { request.method = parse_method(e.text()); }},
        {"path", [&](const Entry& e) { request.path = parse_path(e.text()); }},
        {"body", [&](const Entry& e) { set_body(e.text()); }},
        {"body_bytes",
         [&](const Entry& e) { set_body(std::string(parse_count(e.text(), 0, max_body_mib << 20), 'x')); }},
        {"body_file",
         [&](const Entry& e) {
             set_body(read_input(existing(e), max_body_mib));
             request.body_is_literal = probe::valid_utf8(request.body) != request.body;
         }},
        {"headers",
         [&](const Entry& e) {
             for (const Entry& header : e.table().entries()) {
                 header.with([&](const Entry& h) { set_header(h, request.headers); });
             }
         }},
    });
}

void read_expect(const TomlTable& table, ExpectSpec& expect) {
    table.read({
        {"status",
         [&](const Entry& e) { expect.status = static_cast<int>(parse_count(e.text(), 200, 599)); }},
        {"body_contains", [&](const Entry& e) { expect.body_contains = e.text(); }},
        {"body_varies", [&](const Entry& e) { expect.body_varies = parse_flag(e.text()); }},
        {"failures",
         [&](const Entry& e) {
             expect.failures.clear();
             for (const std::string& status : e.texts())
                 expect.failures.push_back(static_cast<int>(parse_count(status, 400, 599)));
         }},
    });
    if (expect.status && std::ranges::count(expect.failures, *expect.status) != 0)
        throw BadValue{"has the same status as success and among failures. Keep one."};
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

void read_connection(const TomlTable& table, LoadSpec& load) {
    table.read({{"requests", [&](const Entry& e) {
                     load_settings().at("requests_per_connection").set(load, e.text());
                 }}});
}

void read_compare(const TomlTable& table, std::vector<Metric>& ignored) {
    table.read({{"ignore", [&](const Entry& e) { ignored = parse_ignored(e.texts()); }}});
}

TomlTable::Readers profile_readers(Profile& profile) {
    return {
        {"server",
         [&](const Entry& e) {
             read_server(e.table(), profile.server ? *profile.server : profile.server.emplace());
         }},
        {"request", [&](const Entry& e) { read_request(e.table(), profile.request); }},
        {"expect", [&](const Entry& e) { read_expect(e.table(), profile.expect); }},
        {"load", [&](const Entry& e) { read_load(e.table(), profile.load); }},
        {"connection", [&](const Entry& e) { read_connection(e.table(), profile.load); }},
        {"compare", [&](const Entry& e) { read_compare(e.table(), profile.ignored); }},
        {"fault", [&](const Entry& e) { read_fault(e.table(), profile.fault.emplace()); }},
        {"sweep", [&](const Entry& e) { read_sweep(e.table(), profile.axes); }},
        {"dependencies",
         [&](const Entry& e) {
             for (const Entry& each : e.table().entries())
                 read_dependency(each, profile.dependencies[each.key()]);
         }},
    };
}

/// Another endpoint shares the server, the load and the headers (a login), but not the rest of the
/// request: a search is no POST just because the first profile is.
Profile read_named(const Entry& entry, const Profile& top) {
    Profile profile = top;
    profile.name = entry.key();
    profile.request = {.headers = top.request.headers};
    profile.expect = {};
    entry.table().read(profile_readers(profile));
    return profile;
}

}  // namespace

std::vector<Profile> read_profile_file(const fs::path& file, const std::string& name) {
    Profile top{.name = name};
    std::vector<Entry> named;
    auto readers = profile_readers(top);
    readers["profiles"] = [&](const Entry& e) { named = e.table().entries(); };
    readers["format"] = format_reader(profile_format);
    TomlTable::load(file).read(readers);

    std::vector<Profile> profiles{top};
    for (const Entry& entry : named) {
        if (entry.key() == name) entry.refuse("has the name of the file's own profile. Rename it.");
        profiles.push_back(read_named(entry, top));
    }
    return profiles;
}

}  // namespace layerbench
