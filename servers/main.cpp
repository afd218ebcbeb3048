#include <sys/resource.h>

#include <iostream>

#include "servers/app/app.hpp"
#include "servers/connection.hpp"
#include "servers/controls.hpp"
#include "servers/fleet.hpp"
#include "servers/shutdown.hpp"

namespace layerbench::servers {
namespace {

AcceptHandler make_server(const Options& options, const Recordings& recordings,
                          const std::shared_ptr<Service>& application, Roster& roster) {
    switch (options.kind) {
        case Kind::echo:
            return options.tagged ? tagged_echo_control(recordings)
                                  : echo_control(recordings.of_route(0), options.request_bytes);
        case Kind::preformatted: return preformatted_control(recordings);
        case Kind::beast: return serve_http(beast_control(recordings), control_limits, roster);
        case Kind::stock: return stock_control(recordings, options.timeout);
        case Kind::planted:
            return serve_http(with_planted_cost(beast_control(recordings), options.extra_cpu_percent / 100),
                              control_limits, roster);
        case Kind::app: break;
    }
    return serve_http(application, app::limits, roster);
}

void allow_all_descriptors() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

void serve(const Options& options) {
    hold_stop_signals();
    allow_all_descriptors();
    const Recordings recordings{options.reply_files};
    Roster roster{options.kind == Kind::app ? std::optional{options.timeout} : std::nullopt};
    const auto application = options.kind == Kind::app ? app::make_app(options.app) : nullptr;
    Fleet fleet{options, make_server(options, recordings, application, roster),
                [&](const Executor& executor, unsigned index) {
                    if (application) application->on_reactor(executor, index);
                }};
    std::cerr << "listening on " << options.address << " port " << fleet.port() << '\n';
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
