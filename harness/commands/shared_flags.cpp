#include "harness/commands/shared_flags.hpp"

#include "harness/config/settings.hpp"
#include "harness/config/values.hpp"
#include "harness/subject/setup.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

void JobOptions::declare_link(Flags& flags) {
    const std::string group = "Connection";
    flags.toggle("--tls", selection.tls, load_settings().at("tls").help).group(group);
    for (const std::string key : {"protocol", "streams"}) {
        const auto set = [this, key](const std::string& given) { selection.load[key] = given; };
        flags.call(option_for(key), "VALUE", set, load_settings().at(key).help).group(group);
    }
}

void JobOptions::declare_load(Flags& flags) {
    declare_link(flags);
    for (const auto& setting : load_settings()) {
        if (setting.second.is_of_connection) continue;
        const auto set = [this, key = setting.first](const std::string& given) {
            selection.load[key] = given;
        };
        flags.call(option_for(setting.first), "VALUE", set, setting.second.help).group("Load");
    }
    flags.text("--json", "FILE", json, "Also write the result, with its raw samples");
    flags.text("--html", "FILE", html, "Also write a report, as one page");
}

void JobOptions::declare_request(Flags& flags) {
    const std::string group = "Request";
    flags.text("--path", "PATH", selection.path, "The request's path, in place of any mix").group(group);
    flags.text("--method", "METHOD", selection.method, "Its method (GET, or POST with --body)").group(group);
    flags.repeatable("--header", "'NAME: VALUE'", selection.headers, "A header for every request; repeatable")
        .group(group);
    flags.text("--body", "TEXT|@FILE", selection.body, "Its body").group(group);
}

Flag JobOptions::declare_workload(Flags& flags) {
    flags.repeatable("--profile", "NAME|FILE", selection.profiles,
                     "A workload; repeatable (./layerbench.toml, else GET /)");
    declare_request(flags);
    flags.toggle("--build-first", selection.build_first,
                 "Run the profile's server.build, if it has one, before measuring");
    declare_load(flags);
    return flags.text("--server", "CMD", selection.server,
                      "The server (the profile's, else the bundled app)");
}

void JobOptions::declare_subject(Flags& flags) {
    const Flag server = declare_workload(flags);
    flags.text("--url", "URL", selection.url, "A server that is already running, on loopback or at unix:PATH")
        .excludes(server);
}

void JobOptions::declare_remote(Flags& flags) {
    const std::string group = "Load from other machines";
    flags
        .repeatable("--load-via", "CMD", selection.load_via,
                    "Runs a generator for the turns, as 'ssh gen1' does; repeatable")
        .group(group);
    flags
        .text("--listen", "ADDRESS", selection.listen,
              "This host's address for servers to listen on: {address} (127.0.0.1)")
        .group(group);
    flags
        .text("--remote-layerbench", "PATH", selection.remote_program,
              "What layerbench is called there (layerbench)")
        .group(group);
}

std::vector<Profile> JobOptions::checked_profiles() const {
    std::vector<Profile> profiles = select_profiles(selection);
    for (const Profile& profile : profiles) check_profile(profile);
    if (json) require_writable(*json);
    if (html) require_writable(*html);
    return profiles;
}

void MaxTimeFlag::declare(Flags& flags, const std::string& help) {
    flags.text("--max-time", "TIME", typed, help + " (" + typed + ")");
}

Duration MaxTimeFlag::parse(Duration least) const {
    return parse_option("--max-time", [&] { return parse_duration(typed, least, longest_time); });
}

void JournalFlag::declare(Flags& flags) {
    flags.text("--journal", "FILE", file, "The journal (layerbench-journal.toml)");
}

void JobOptions::declare_strict(Flags& flags) {
    flags.toggle("--strict", strict, "Exit with 4 whenever inconclusive");
}

void refuse_empty_base(const std::optional<std::string>& command) {
    if (command && trimmed(*command).empty())
        throw UsageError{"--base is empty. Give the command that starts it."};
}

void declare_allow_different_reply(Flags& flags, bool& allowed) {
    flags.toggle("--allow-different-reply", allowed, "Head's reply is meant to differ");
}

void declare_instructions(Flags& flags, bool& instructions, const std::string& help) {
    flags.toggle("--instructions", instructions, help);
}

}  // namespace layerbench
