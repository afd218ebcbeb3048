#include "harness/subject/subject.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "harness/model/rungs.hpp"
#include "harness/system/installation.hpp"
#include "loadgen/user.hpp"

namespace layerbench {

Subject subject_of(const Profile& profile) {
    if (!profile.server) return bundled_subject(subject_name(), subject_name());
    if (profile.server->command.empty()) {
        throw UsageError{"the profile's [server] has no command. Add one, or give --server CMD."};
    }
    return {.name = subject_name(),
            .spec = *profile.server,
            .label = profile.server->command,
            .is_current_build = !profile.server->running_at};
}

Subject bundled_subject(const std::string& name, const std::string& arguments) {
    return {.name = name,
            .spec = {.command = fmt::format(
                         "exec {{bundled}} {} --address {{address}} --port {{port}} --threads {{threads}}",
                         arguments)},
            .label = "layerbench-server " + arguments};
}

ServerSamples describe(const Subject& subject) {
    return {.name = subject.name,
            .command = subject.label,
            .requests_per_connection = subject.traits.requests_per_connection,
            .busy_polls = subject.traits.busy_polls,
            .cpu_unavailable = subject.traits.cpu_unavailable};
}

Conditions conditions_for(const Setup& setup, const Subject& subject) {
    Conditions conditions = setup.conditions();
    if (subject.spec.running_at) conditions.server_cpus = allowed_cpus();  // Ours to read, not to pin.
    return conditions;
}

RunSamples empty_samples(const Setup& setup, const std::vector<const Subject*>& examined) {
    RunSamples samples{setup.profile.name, setup.profile.point, setup.conditions()};
    for (const Subject* subject : examined) samples.servers.push_back(describe(*subject));
    return samples;
}

namespace {

/// A stream that was cut short is given an end.
std::string whole_reply(const Subject& examined, const loadgen::Fetched& fetched) {
    if (examined.events == 0 || fetched.reply.framing != loadgen::Framing::chunked) return fetched.raw;
    return fmt::format("{}\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                       fetched.raw.substr(0, fetched.raw.find("\r\n\r\n")), fetched.reply.body.size(),
                       fetched.reply.body);
}

}  // namespace

Controls::Controls(const Subject& examined, const loadgen::Scenario& scenario)
    : needs_tags_{!scenario.is_one_request()}, request_bytes_{example_of(scenario).size()} {
    for (const RouteReplies& route : examined.traits.replies)
        replies_.emplace_back(whole_reply(examined, route.typical()));
}

Subject Controls::named(const std::string& name) const {
    Subject control = bundled_subject(name, name);
    for (const MemoryFile& reply : replies_) control.spec.command += " --reply " + reply.path().string();
    control.spec.command += needs_tags_ ? " --tagged" : fmt::format(" --request-bytes {}", request_bytes_);
    control.needs_tags = needs_tags_;
    return control;
}

}  // namespace layerbench
