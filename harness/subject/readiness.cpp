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

constexpr int grpc_unavailable = 14;

/// Quick at first, since every rotation waits for its starts.
void back_off(Clock::time_point since) {
    pause_for(std::clamp<Duration>((Clock::now() - since) / 10, 300us, 50ms));
}

/// `status` is zero where no reply came.
bool hints_at_other_protocol(const Fault& fault, int status) {
    constexpr std::array statuses{101, 400, 415, 426, 497, 505};
    if (fault.kind == Fault::Kind::status) return status < 100 || std::ranges::count(statuses, status) > 0;
    return fault.kind != Fault::Kind::body && fault.kind != Fault::Kind::capture &&
           fault.events_per_second == 0;
}

}  // namespace

void Server::wait_for_listener(Clock::time_point deadline) {
    const ServerSpec& spec = subject_.spec;
    const auto started = Clock::now();
    const Duration patience = spec.start_timeout.value_or(other_port_patience) * slowdown_;
    std::optional<Clock::time_point> elsewhere_since;
    auto next_look = started + patience;
    for (;; back_off(started)) {
        check_alive();
        if (endpoint_.is_unix() && !listeners_at(endpoint_).empty()) {
            check_listeners();
            socket_file_.path = endpoint_.path;
            return;
        }
        std::set<std::uint16_t> other_ports;
        const auto listeners = all_listeners(endpoint_.network_of);
        const SocketOwners owners = socket_owners(tree_->processes());
        for (const Listener& listener : listeners) {
            if (listener.endpoint.port == endpoint_.port && !endpoint_.is_unix()) {
                check_listeners();
                endpoint_ = listener.endpoint;
                if (endpoint_.is_loopback() || endpoint_.address == setup_.profile.load.listen ||
                    endpoint_.network_of != 0)
                    return;
                fail(ProblemCode::not_listening, "listens on " + endpoint_.address +
                                                     " alone. Have it listen on " +
                                                     setup_.profile.load.listen + ".");
            }
            if (owners.by_inode.contains(listener.inode) || endpoint_.network_of != 0)
                other_ports.insert(listener.endpoint.port);
        }
        if (!other_ports.empty() && !elsewhere_since) elsewhere_since = Clock::now();
        const bool late = Clock::now() > deadline;
        const bool has_waited = late || (elsewhere_since && Clock::now() > *elsewhere_since + patience);
        if (endpoint_.is_unix() && has_waited) {
            fail(ProblemCode::not_listening, fmt::format("opened no Unix socket at {}. It must listen on "
                                                         "{{socket}}, or on server.socket; if it needs "
                                                         "longer, set server.start_timeout.",
                                                         endpoint_.path));
        }
        if (other_ports.empty() && (late || Clock::now() > next_look)) {
            look_beyond_tcp(late);
            next_look = Clock::now() + patience;
        }
        if (!other_ports.empty() && has_waited) {
            if (container_ && !spec.port) {
                const std::vector<std::uint16_t>& named = spec.image.ports();
                const auto first = std::ranges::find_first_of(named, other_ports);
                if (first != named.end()) other_ports = {*first};
            }
            if ((spec.exclusive || container_) && !spec.port && other_ports.size() == 1) {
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
            fail(ProblemCode::not_listening,
                 fmt::format("opened no port in {:.1f} s. It must listen on {}; if it needs longer, set "
                             "server.start_timeout.",
                             seconds(Clock::now() - started), container_ ? "a TCP port" : "{port} or $PORT"));
        }
    }
}

void Server::check_listeners() {
    if (!process_ || endpoint_.network_of != 0) return;
    const auto listeners = listeners_at(endpoint_);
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
             "is not alone on {}: a process outside its tree listens there, such as an older copy or a "
             "container's proxy. Stop that process; to measure a server in a container, use --image.",
             endpoint_.is_unix() ? endpoint_.path : fmt::format("port {}", endpoint_.port)));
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
        probe.link.protocol = runs_on_http2(link_.protocol) ? ProtocolKind::h2 : ProtocolKind::http1;
    } else if (!spec.start_timeout) {
        deadline = started + (process_ ? not_ready_patience * slowdown_ : 0s);
    }
    probe.timeout = std::max(probe.timeout, spec.start_timeout.value_or(0s));
    for (bool has_guessed = false;; back_off(started)) {
        loadgen::Fetcher fetcher{endpoint_, probe};
        loadgen::Visit visit = fetcher.log_in();
        secrets_.add_captured(visit.secrets);
        if (!visit.first_fault(probe.scenario)) visit = fetcher.visit(probe.scenario.main_entry(), 0);
        auto fault = visit.first_fault(probe.scenario);
        if (!fault) break;
        check_alive();
        const auto* fetched = visit.is_about_last_reply(*fault) ? &visit.replies.back() : nullptr;
        const int status = fetched != nullptr ? fetched->reply.status : 0;
        if (hints_at_other_protocol(*fault, status) && !std::exchange(has_guessed, true)) {
            if (take_up_tls()) {
                probe.link.tls = link_.tls;
                has_guessed = false;
                continue;
            }
            refuse_other_protocol(*fault, status);
        }
        const bool may_pass = has_ready_path || fault->kind == Fault::Kind::closed || status == 503 ||
                              status == grpc_unavailable;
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
