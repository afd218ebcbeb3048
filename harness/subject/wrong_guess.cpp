// A server that does not speak what the profile says: finding out what it does speak, and saying so.

#include <fmt/format.h>

#include "harness/config/link.hpp"
#include "harness/subject/protocol_guess.hpp"
#include "harness/subject/server.hpp"
#include "harness/system/listeners.hpp"

namespace layerbench {

/// For a server that has opened no port. It may open another Unix socket long before its port, so one counts
/// only if it answers, or time is up.
void Server::look_beyond_tcp(bool is_late) {
    const SocketOwners owners = socket_owners(tree_->processes());
    for (const std::uint64_t inode : udp_sockets_on(endpoint_.port)) {
        if (owners.by_inode.contains(inode)) fail(ProblemCode::wrong_protocol, only_udp);
    }
    for (Listener& listener : unix_listeners()) {
        if (!owners.by_inode.contains(listener.inode)) continue;
        loadgen::Endpoint& at = listener.endpoint;
        const std::string given = at.path;
        at.path = fs::absolute(subject_.spec.folder / given);
        if (ProbeReader::is_published(at.path)) continue;
        if (!is_late && !loadgen::speaks_tls(at) && !guess_protocol(at, workload())) continue;
        fail(ProblemCode::not_listening,
             fmt::format(
                 "listens on the Unix socket {}, and not on {}. Pass it {{socket}} for that path; if the "
                 "path is "
                 "fixed, set server.socket; if it opens the right one later, set server.start_timeout.",
                 given, endpoint_.is_unix() ? endpoint_.path : "a port"));
    }
}

/// Returns whether the port turned out to speak TLS, which the link then does too.
bool Server::take_up_tls() {
    if (link_.tls || subject_.link || !loadgen::speaks_tls(endpoint_)) return false;
    if (setup_.profile.load.connection.tls == false)
        fail(ProblemCode::tls, "speaks TLS, and the profile says tls = false. Remove that, or add --tls.");
    link_.tls = tls_settings_of(setup_.profile);
    note(ProblemCode::speaks_tls,
         "It speaks TLS, so these figures include TLS. Say so with --tls, or tls = true under [connection].");
    return true;
}

/// Returns if no other protocol explains the fault.
void Server::refuse_other_protocol(const loadgen::Fault& fault, int status) {
    if (!subject_.expectations.empty()) return;  // It has answered in this one before.
    loadgen::Workload probe = workload();
    const bool has_no_tls = link_.tls && !loadgen::speaks_tls(endpoint_);
    if (has_no_tls) probe.link.tls.reset();
    const auto found = guess_protocol(endpoint_, probe);
    if (!found) return;
    // A server of one of these may well serve the other too.
    const bool is_kin = fault.kind == loadgen::Fault::Kind::upgrade ||
                        (link_.protocol == ProtocolKind::h2 && found == ProtocolKind::grpc && status == 400);
    const bool is_other = found != link_.protocol && !is_kin;
    if (!is_other && !has_no_tls) return;
    const std::string option =
        fmt::format("--protocol {0}, or protocol = \"{0}\" under [connection]", name_of(*found));
    if (!has_no_tls)
        fail(ProblemCode::wrong_protocol, fmt::format("speaks {}, not {}. Use {}. (To find that out, "
                                                      "layerbench sent it a few requests of its own.)",
                                                      title_of(*found), title_of(link_.protocol), option));
    fail(ProblemCode::wrong_protocol, fmt::format("speaks {} without TLS. Leave out --tls, or tls = true{}; "
                                                  "or give the server {{cert}} and {{key}}.",
                                                  title_of(*found), is_other ? ", and use " + option : ""));
}

}  // namespace layerbench
