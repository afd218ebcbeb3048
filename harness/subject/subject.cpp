#include "harness/subject/subject.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/link.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/system/certificates.hpp"
#include "harness/system/installation.hpp"
#include "loadgen/user.hpp"

namespace layerbench {

Subject subject_of(const Profile& profile) {
    if (!profile.server) return bundled_subject(subject_name(), subject_name(), link_of(profile));
    if (!profile.server->is_given()) {
        throw UsageError{"the profile's [server] has no command or image. Add one, or give --server CMD."};
    }
    return {.name = subject_name(),
            .spec = *profile.server,
            .label = profile.server->label(),
            .is_current_build = !profile.server->running_at && !profile.server->is_image()};
}

Subject bundled_subject(const std::string& name, const std::string& arguments, const loadgen::Link& link,
                        bool on_unix_socket) {
    return {.name = name,
            .spec = {.command = fmt::format(
                         "exec {{bundled}} {} {} --threads {{threads}}{}{}", arguments,
                         on_unix_socket ? "--socket {socket}" : "--address {address} --port {port}",
                         link.tls ? " --cert {cert} --key {key}" : "",
                         runs_on_http2(link.protocol) ? " --protocol h2" : "")},
            .label = "layerbench-server " + arguments,
            .link = link,
            .is_bundled = true};
}

std::string source_root(const Subject& subject) {
    const auto checkout = subject.placeholders.find("checkout");
    return checkout == subject.placeholders.end() ? fs::current_path().string() : checkout->second;
}

std::string code_root(const Subject& subject) {
    return subject.traits.image_code ? subject.traits.image_code->path().string() : "";
}

ServerSamples describe(const Subject& subject) {
    return {.name = subject.name,
            .command = subject.label,
            .revision = subject.revision,
            .requests_per_connection = subject.traits.requests_per_connection,
            .busy_polls = subject.traits.busy_polls,
            .cpu_unavailable = subject.traits.cpu_unavailable,
            .tls = subject.traits.tls};
}

Conditions conditions_for(const Setup& setup, const Subject& subject) {
    Conditions conditions = setup.conditions();
    conditions.tls = subject.traits.tls.has_value();
    conditions.unix_socket = subject.traits.on_unix_socket;
    if (subject.spec.running_at) {  // Ours to read, not to pin.
        conditions.server_cpus = subject.traits.cpus.empty() ? allowed_cpus() : subject.traits.cpus;
        conditions.server_was_found = true;
    }
    return conditions;
}

RunSamples empty_samples(const Setup& setup, const std::vector<const Subject*>& examined) {
    RunSamples samples{setup.profile.name, setup.profile.point, conditions_for(setup, *examined.at(0))};
    for (const Subject* subject : examined) samples.servers.push_back(describe(*subject));
    return samples;
}

namespace {

/// A bundled server's command, held to what the subject chose.
std::string with_terms(std::string command, const loadgen::TlsTerms& terms) {
    if (const std::string type = lowered(terms.key); is_key_type(type))
        command = replace_all(command, "--cert {cert} --key {key}",
                              fmt::format("--cert {{cert.{0}}} --key {{key.{0}}}", type));
    command +=
        fmt::format(" --tls-version {} --cipher {}", shell_quote(terms.version), shell_quote(terms.cipher));
    return terms.group.empty() ? command : command + " --group " + shell_quote(terms.group);
}

/// A stream that was cut short is given an end.
std::string whole_reply(const Subject& examined, const loadgen::Fetched& fetched) {
    if (examined.events == 0 || fetched.reply.framing != loadgen::Framing::chunked) return fetched.raw;
    return fmt::format("{}\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                       fetched.raw.substr(0, fetched.raw.find("\r\n\r\n")), fetched.reply.body.size(),
                       fetched.reply.body);
}

}  // namespace

Controls::Controls(const Subject& examined, const loadgen::Scenario& scenario)
    : link_{examined.link.value()},
      tls_{examined.traits.tls},
      stream_limit_{examined.traits.replies.front().typical().stream_limit},
      on_unix_socket_{examined.traits.on_unix_socket},
      need_own_network_{examined.traits.is_entered},
      main_route_{scenario.main_entry()},
      main_body_{examined.traits.replies.at(main_route_).typical().reply.content()},
      needs_tags_{!scenario.is_one_request()},
      request_bytes_{example_of(scenario).size()} {
    for (const RouteReplies& route : examined.traits.replies)
        replies_.emplace_back(whole_reply(examined, route.typical()));
}

Subject Controls::for_rung(const Rung& rung) const {
    loadgen::Link link{.protocol = rung.link == RungLink::whole ? link_.protocol : ProtocolKind::http1,
                       .binary = link_.binary};
    if (link_.tls && rung.link != RungLink::bare) link.tls = {.resumption = link_.tls->resumption};
    Subject control = bundled_subject(rung.name, rung.name, link, on_unix_socket_);
    if (link.tls) control.spec.command = with_terms(control.spec.command, tls_.value());
    if (link.protocol != link_.protocol && runs_on_http2(link_.protocol)) control.spec.command += " --gather";
    for (const MemoryFile& reply : replies_) control.spec.command += " --reply " + reply.path().string();
    control.spec.command += needs_tags_ ? " --tagged" : fmt::format(" --request-bytes {}", request_bytes_);
    control.needs_tags = needs_tags_;
    control.needs_own_network = need_own_network_;
    control.most_streams = stream_limit_;
    return control;
}

Subject Controls::for_own_rung(const RungSpec& rung, const Profile& profile) const {
    return {.name = rung.name,
            .spec = server_of_rung(rung, profile),
            .label = rung.server.label(),
            .placeholders = {{"reply", replies_.at(main_route_).path()}, {"reply.body", main_body_.path()}},
            .is_own_rung = true};
}

}  // namespace layerbench
