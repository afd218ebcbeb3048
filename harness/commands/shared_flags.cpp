#include "harness/commands/shared_flags.hpp"

#include "harness/config/own_rungs.hpp"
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

std::vector<Flag> JobOptions::declare_workload(Flags& flags) {
    flags.repeatable("--profile", "NAME|FILE", selection.profiles,
                     "A workload; repeatable (./layerbench.toml, else GET /)");
    declare_request(flags);
    flags.toggle("--build-first", selection.build_first,
                 "Run the profile's server.build, if it has one, before measuring");
    declare_load(flags);
    return declare_server(flags, "The server (the profile's, else the bundled app)");
}

std::vector<Flag> JobOptions::declare_server(Flags& flags, const std::string& help) {
    const Flag server = flags.text("--server", "CMD", selection.choice.server, help);
    const Flag image =
        declare_image(flags, "--image", selection.choice.server, "A container image, in place of --server")
            .excludes(server);
    const Flag compose = flags
                             .text("--compose", "FILE", selection.choice.compose,
                                   "A compose file, with the server and what it depends on")
                             .group("Containers");
    flags.text("--service", "NAME", selection.choice.service, "The service in it to measure")
        .group("Containers");
    return {server, image, compose};
}

Flag declare_image(Flags& flags, const std::string& name, std::optional<std::string>& command,
                   const std::string& help) {
    const auto take = [&command](const std::string& image) { command = std::string{image_prefix} + image; };
    return flags.call(name, "IMAGE", take, help).group("Containers");
}

void declare_side(Flags& flags, const std::string& name, std::optional<std::string>& command,
                  const std::string& help) {
    const Flag as_command = flags.text(name, "CMD", command, help);
    declare_image(flags, name + "-image", command, "An image, in place of " + name).excludes(as_command);
}

void JobOptions::declare_subject(Flags& flags) {
    const std::vector<Flag> others = declare_workload(flags);
    Flag url = flags.text("--url", "URL", selection.url,
                          "A server that is already running, on loopback or at unix:PATH");
    for (const Flag other : others) url.excludes(other);
}

void JobOptions::declare_rungs(Flags& flags) {
    flags.repeatable("--rung", "NAME=CMD", selection.rungs,
                     "A rung of your own, such as your bare framework; repeatable, lowest first");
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

void NoteFlags::declare(Flags& flags) {
    flags.text("--note", "TEXT", note, "What you tried; adds the experiment to the journal");
    journal.declare(flags);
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
