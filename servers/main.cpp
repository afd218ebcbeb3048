#include <sys/resource.h>

#include <iostream>

#include "servers/app/app.hpp"
#include "servers/connection.hpp"
#include "servers/controls.hpp"
#include "servers/epoll.hpp"
#include "servers/fleet.hpp"
#include "servers/shutdown.hpp"

namespace layerbench::servers {
namespace {

AcceptHandler make_server(const Options& options, const Recordings& recordings,
                          const std::shared_ptr<Service>& application, const Doorway& doorway) {
    const double planted = options.extra_cpu_percent / 100;
    switch (options.kind) {
        case Kind::echo:
        case Kind::tls: return echo_control(recordings, options, doorway);
        case Kind::preformatted: return preformatted_control(recordings, doorway);
        case Kind::beast: return serve_http(beast_control(recordings), control_limits, doorway);
        case Kind::nghttp2: return serve_http2(nghttp2_control(recordings), doorway);
        case Kind::stock: return stock_control(recordings, options.timeout, doorway.tls);
        case Kind::planted:
            if (options.http2)
                return serve_http2(with_planted_cost(nghttp2_control(recordings), planted), doorway);
            return serve_http(with_planted_cost(beast_control(recordings), planted), control_limits, doorway);
        case Kind::epoll:  // It has no use for a fleet.
        case Kind::app: break;
    }
    if (options.http2) return serve_http2(over_http2(application, app::limits), doorway);
    return serve_http(application, app::limits, doorway);
}

void allow_all_descriptors() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

void announce(const Options& options, std::uint16_t port) {
    std::cerr << "listening on "
              << (options.socket.empty() ? options.address + " port " + std::to_string(port) : options.socket)
              << '\n';
}

void serve(const Options& options) {
    hold_stop_signals();
    allow_all_descriptors();
    const Recordings recordings{options.reply_files};
    Roster roster{options.kind == Kind::app ? std::optional{options.timeout} : std::nullopt};
    if (options.kind == Kind::epoll) {
        const EpollControl control{recordings, options};
        announce(options, control.port());
        return watch_until_stopped(roster);
    }
    const auto application = options.kind == Kind::app ? app::make_app(options.app) : nullptr;
    auto tls = options.tls.cert.empty() ? std::nullopt : std::optional{make_tls_context(options)};
    const Doorway doorway{roster, tls ? &*tls : nullptr};
    Fleet fleet{options, make_server(options, recordings, application, doorway),
                [&](const Executor& executor, unsigned index) {
                    if (application) application->on_reactor(executor, index);
                }};
    announce(options, fleet.port());
    watch_until_stopped(roster);
    fleet.stop_accepting();
    drain(roster, options.drain_time);
}

}  // namespace
}  // namespace layerbench::servers

int main(int argc, char** argv) {
    using namespace layerbench::servers;
    try {
        const auto parsed = parse_options(argc, argv);
        if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
        serve(std::get<Options>(parsed));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "layerbench-server: " << error.what() << '\n';
        return 1;
    }
}
