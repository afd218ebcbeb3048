#include "servers/options.hpp"

#include <CLI/CLI.hpp>
#include <map>

namespace layerbench::servers {

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    const std::map<std::string, Kind> kinds{{"echo", Kind::echo},   {"preformatted", Kind::preformatted},
                                            {"beast", Kind::beast}, {"stock", Kind::stock},
                                            {"app", Kind::app},     {"planted", Kind::planted}};
    Options options;
    std::string kind;
    std::string topology = "reuseport";
    auto timeout_ms = options.timeout.count();
    auto drain_ms = options.drain_time.count();

    CLI::App cli{"The servers that layerbench measures against.", "layerbench-server"};
    cli.option_defaults()->always_capture_default();
    cli.add_option("kind", kind, "Which server to run")->required()->check(CLI::IsMember(kinds));
    cli.add_option("--address", options.address, "Address to listen on");
    cli.add_option("--port", options.port, "Port to listen on; 0 picks a free one")->envname("PORT");
    cli.add_option("--threads", options.threads, "Reactor threads")->check(CLI::Range(1, 1024));
    cli.add_option("--topology", topology, "A listener and io_context per thread, or one for all")
        ->check(CLI::IsMember({"reuseport", "shared"}));
    cli.add_option("--reply", options.reply_file, "Controls: a raw HTTP reply to replay")
        ->check(CLI::ExistingFile);
    cli.add_option("--request-bytes", options.request_bytes,
                   "echo: the length of a request; 0 takes it from each connection's first request");
    cli.add_option("--timeout-ms", timeout_ms, "app, stock: time allowed to send a request or take a reply")
        ->check(CLI::Range(1, 86'400'000));
    cli.add_option("--drain-ms", drain_ms, "Time that requests in flight get after SIGTERM")
        ->check(CLI::Range(0, 86'400'000));
    cli.add_option("--max-orders", options.max_orders, "app: orders kept; the oldest make room")
        ->check(CLI::Range(1, 10'000'000));
    cli.add_option("--extra-cpu", options.extra_cpu_percent, "planted: percent of CPU to add to beast's")
        ->check(CLI::Range(0.0, 1000.0));
    cli.footer("Example: layerbench-server app --port 8080 --threads 2");
    try {
        cli.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return cli.exit(error) == 0 ? 0 : 2;
    }
    options.kind = kinds.at(kind);
    options.topology = topology == "shared" ? Topology::shared : Topology::reuseport;
    options.timeout = std::chrono::milliseconds{timeout_ms};
    options.drain_time = std::chrono::milliseconds{drain_ms};
    return options;
}

}  // namespace layerbench::servers
