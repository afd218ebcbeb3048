// Waiting for a server to listen and then to answer, and saying early why it never will.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/config/routes.hpp"
#include "harness/subject/visitor.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "loadgen/fetch.hpp"

namespace layerbench {
namespace {

using loadgen::Fault;

// How long a sign of trouble may last, unless start_timeout says that this server takes its time.
constexpr Duration other_port_patience = 2s;
constexpr Duration not_ready_patience = 6s;

/// Quick at first, since every pair waits for two starts.
void back_off(Clock::time_point since) {
    pause_for(std::clamp<Duration>((Clock::now() - since) / 10, 1ms, 50ms));
}

}  // namespace

void Server::wait_for_listener(Clock::time_point deadline) {
    const ServerSpec& spec = subject_.spec;
    const auto started = Clock::now();
    const Duration patience = spec.start_timeout.value_or(other_port_patience) * slowdown_;
    std::optional<Clock::time_point> elsewhere_since;
    for (;; back_off(started)) {
        check_alive();
        std::set<std::uint16_t> other_ports;
        const auto listeners = all_listeners();
        const SocketOwners owners = socket_owners(tree_->processes());
        for (const Listener& listener : listeners) {
            if (listener.endpoint.port == endpoint_.port) {
                check_listeners();
                endpoint_ = listener.endpoint;
                if (is_loopback(endpoint_) || endpoint_.address == setup_.profile.load.listen) return;
                fail(ProblemCode::not_listening, "listens on " + endpoint_.address +
                                                     " alone. Have it listen on " +
                                                     setup_.profile.load.listen + ".");
            }
            if (owners.by_inode.contains(listener.inode)) other_ports.insert(listener.endpoint.port);
        }
        if (!other_ports.empty() && !elsewhere_since) elsewhere_since = Clock::now();
        const bool late = Clock::now() > deadline;
        if (!other_ports.empty() && (late || Clock::now() > *elsewhere_since + patience)) {
            if (spec.exclusive && !spec.port && other_ports.size() == 1) {
                endpoint_.port = *other_ports.begin();
                continue;
            }
            fail(ProblemCode::not_listening,
                 fmt::format(
                     "listens on port {}, not on {}. Pass it {{port}} or $PORT; if its port is fixed, set "
                     "server.port; if it opens the right one later, set server.start_timeout.",
                     fmt::join(other_ports, " and "), endpoint_.port));
        }
        if (late) {
            fail(ProblemCode::not_listening, fmt::format("opened no port in {:.1f} s. It must listen on "
                                                         "{{port}} or $PORT; if it needs longer, set "
                                                         "server.start_timeout.",
                                                         seconds(Clock::now() - started)));
        }
    }
}

void Server::check_listeners() {
    if (!process_) return;
    const auto listeners = listeners_on(endpoint_.port);
    const auto foreign = [&] {
        const SocketOwners owners = socket_owners(tree_->processes());
        return owners.complete && std::ranges::any_of(listeners, [&](const Listener& listener) {
                   return !owners.by_inode.contains(listener.inode);
               });
    };
    // A daemon can hand its socket to a new child between our reading the tree and the descriptors.
    if (!foreign()) return;
    pause_for(50ms);
    check_alive();
    if (!foreign()) return;
    fail(ProblemCode::foreign_listener,
         fmt::format(
             "is not alone on port {}: a process outside its tree listens there, such as an older copy or a "
             "container's proxy. Stop that process; to measure a server in a container, start it and use "
             "--url.",
             endpoint_.port));
}

// With real requests: a bare connect and close can crash a server.
void Server::wait_for_answer(Clock::time_point deadline) {
    const ServerSpec& spec = subject_.spec;
    const auto started = Clock::now();
    const bool has_ready_path = !spec.ready_path.empty();
    loadgen::Workload probe = workload();
    if (has_ready_path) {
        Secrets secrets;
        const RequestSpec request{.path = spec.ready_path, .headers = headers_without_login(setup_.profile)};
        probe.scenario = to_wire({{{.request = request}}, setup_.profile.variables}, secrets);
    } else if (!spec.start_timeout) {
        deadline = started + (process_ ? not_ready_patience * slowdown_ : 0s);
    }
    probe.timeout = std::max(probe.timeout, spec.start_timeout.value_or(0s));
    for (bool tls_ruled_out = false;; back_off(started)) {
        loadgen::Fetcher fetcher{endpoint_, probe};
        loadgen::Visit visit = fetcher.log_in();
        secrets_.add_captured(visit.secrets);
        if (!visit.first_fault(probe.scenario)) visit = fetcher.visit(probe.scenario.main_entry(), 0);
        auto fault = visit.first_fault(probe.scenario);
        if (!fault) break;
        check_alive();
        const auto* fetched = visit.is_about_last_reply(*fault) ? &visit.replies.back() : nullptr;
        const bool no_http = fault->kind == Fault::Kind::closed || fault->kind == Fault::Kind::malformed;
        if (no_http && !std::exchange(tls_ruled_out, true) && loadgen::speaks_tls(endpoint_)) {
            fail(ProblemCode::tls, "speaks TLS, and layerbench does not. Give it a plain HTTP listener.");
        }
        const bool may_pass = has_ready_path || fault->kind == Fault::Kind::closed ||
                              (fetched != nullptr && fetched->reply.status == 503);
        if (may_pass && Clock::now() < deadline) continue;
        if (has_ready_path) {
            fault->request.clear();
            fail(*fault, "That was at its ready_path. Check the path, or raise server.start_timeout.");
        }
        if (!process_ && fault->kind == Fault::Kind::closed)
            fail(*fault, "Is it running at " + subject_.label + "?");
        fetched != nullptr ? refuse_reply(*fetched, *fault) : fail(*fault);
    }
    if (has_ready_path) Visitor{*this}.visit(setup_.scenario.main_entry());
}

}  // namespace layerbench
