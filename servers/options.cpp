#include "servers/options.hpp"

#include <CLI/CLI.hpp>
#include <map>

namespace layerbench::servers {

namespace {

void add_milliseconds(CLI::App& cli, const std::string& name, std::chrono::milliseconds& time, int least,
                      const std::string& help) {
    cli.add_option_function<int>(
           name, [&time](int ms) { time = std::chrono::milliseconds{ms}; }, help)
        ->check(CLI::Range(least, 86'400'000))
        ->default_str(std::to_string(time.count()));
}

void add_share(CLI::App& cli, const std::string& name, double& share, const std::string& help) {
    const auto set = [name, &share](double given) {
        if (!(given >= 0 && given <= 1))
            throw CLI::ValidationError{name, "must be from 0 to 1, as in 0.25 for a quarter"};
        share = given;
    };
    cli.add_option_function<double>(name, set, help)->default_str("0");
}

void add_app(CLI::App& cli, app::Settings& settings) {
    cli.add_option("--max-orders", settings.max_orders, "Orders kept; the oldest make room")
        ->check(CLI::Range(1, 10'000'000));
    cli.add_flag("--test-routes", settings.test_routes,
                 "Serve /stall/MS and /hold/MS, which block a reactor");
}

void add_faults(CLI::App& cli, app::FaultSettings& faults) {
    add_share(cli, "--error-rate", faults.error_rate, "Share of requests to answer with 500");
    add_share(cli, "--delay-rate", faults.delay_rate, "Share of requests to delay");
    add_milliseconds(cli, "--delay-ms", faults.delay, 0, "Length of such a delay");
    cli.add_option("--seed", faults.seed, "Decides which requests those are");
    cli.add_option("--faults-while", faults.only_while, "Inject only while this file exists");
}

void add_upstream(CLI::App& cli, app::UpstreamSettings& upstream) {
    const auto check_path = [](const std::string& path) -> std::string {
        const bool plain = std::ranges::all_of(path, [](char c) { return c > ' ' && c < 0x7F; });
        return plain && path.starts_with('/') ? "" : "must start with / and hold only visible ASCII";
    };
    cli.add_option("--upstream", upstream.port, "The loopback port of the server to call")
        ->check(CLI::Range(1, 65'535));
    cli.add_option("--upstream-path", upstream.path, "What to ask it for")->check(check_path);
    cli.add_option("--pool-size", upstream.pool_size, "Connections to it, for each io_context")
        ->check(CLI::Range(1, 10'000));
    add_milliseconds(cli, "--pool-wait-ms", upstream.pool_wait, 0, "Longest wait for one of them");
    add_milliseconds(cli, "--upstream-timeout-ms", upstream.timeout, 1, "Longest wait for its reply");
}

void add_observer(CLI::App& cli, app::ObserverSettings& observer) {
    const auto track = [&observer](const std::string& list) {
        try {
            observer.track = probe::Sources::parse(list);
        } catch (const std::invalid_argument& error) {
            throw CLI::ValidationError{"--track", error.what()};
        }
    };
    cli.add_option("--probe", observer.probe, "Record each request's context: on or off")->default_str("on");
    cli.add_option("--probe-sample", observer.probe_sample_period, "Record one request in this many")
        ->check(CLI::Range(1, 1'000'000));
    cli.add_option_function<std::string>("--track", track, "The tracker's sources: all, none, or a list")
        ->default_str("none");
    add_milliseconds(cli, "--sample-ms", observer.sample_period, 1, "How often it samples and exports");
    cli.add_option("--statsd", observer.statsd, "Send metrics to DogStatsD at HOST:PORT or unix:///PATH");
    cli.add_flag("--log-metrics", observer.log_metrics, "Write metrics to standard error");
}

void add_tls(CLI::App& cli, TlsOptions& tls) {
    CLI::Option* cert = cli.add_option("--cert", tls.cert, "Speak TLS, with this PEM certificate");
    cli.add_option("--key", tls.key, "Its key, if that is in another file")->needs(cert);
    cli.add_option("--tls-version", tls.version, "Only this version")
        ->check(CLI::IsMember({"TLSv1.2", "TLSv1.3"}))
        ->needs(cert);
    cli.add_option("--cipher", tls.cipher, "Only this cipher, by OpenSSL's name")->needs(cert);
    cli.add_option("--group", tls.group, "Only this group for the key exchange")->needs(cert);
}

void check_together(const Options& options) {
    const Kind kind = options.kind;
    if (options.reply_files.size() > 1 && !options.tagged)
        throw CLI::ValidationError{"--reply", "more than one needs --tagged"};
    if (kind == Kind::tls && options.tls.cert.empty())
        throw CLI::ValidationError{"tls", "needs --cert and --key"};
    if (kind == Kind::epoll && !options.tls.cert.empty())
        throw CLI::ValidationError{"--cert", "epoll does not speak TLS. Use the kind tls."};
    if (options.http2 && kind != Kind::app && kind != Kind::planted && kind != Kind::nghttp2)
        throw CLI::ValidationError{"--protocol", "only app, nghttp2 and planted speak HTTP/2"};
    if (options.http2 && options.topology == Topology::shared && options.threads > 1)
        throw CLI::ValidationError{"--topology",
                                   "an HTTP/2 connection belongs to one thread. Use reuseport."};
}

}  // namespace

std::variant<Options, int> parse_options(int argc, const char* const* argv) {
    const std::map<std::string, Kind> kinds{{"echo", Kind::echo},   {"preformatted", Kind::preformatted},
                                            {"beast", Kind::beast}, {"stock", Kind::stock},
                                            {"tls", Kind::tls},     {"nghttp2", Kind::nghttp2},
                                            {"app", Kind::app},     {"planted", Kind::planted},
                                            {"epoll", Kind::epoll}};
    Options options;
    std::string kind;
    std::string protocol = "http/1.1";
    std::string topology = "reuseport";

    CLI::App cli{"The servers that layerbench measures against.", "layerbench-server"};
    cli.set_version_flag("--version", "layerbench-server " LAYERBENCH_VERSION);
    cli.option_defaults()->always_capture_default();
    cli.add_option("kind", kind, "Which server to run")->required()->check(CLI::IsMember(kinds));
    cli.add_option("--address", options.address, "Address to listen on");
    cli.add_option("--port", options.port, "Port to listen on; 0 picks a free one")->envname("PORT");
    cli.add_option("--socket", options.socket, "Listen on this Unix socket instead");
    cli.add_option("--protocol", protocol, "WebSocket is served with http/1.1, and gRPC with h2")
        ->check(CLI::IsMember({"http/1.1", "websocket", "h2", "grpc"}));
    cli.add_option("--threads", options.threads, "Reactor threads")->check(CLI::Range(1, 1024));
    cli.add_option("--topology", topology, "A listener and io_context per thread, or one for all")
        ->check(CLI::IsMember({"reuseport", "shared"}));
    cli.add_option("--reply", options.reply_files,
                   "Controls: a raw HTTP reply to replay; one for each route with --tagged")
        ->allow_extra_args(false)
        ->default_str("")
        ->check(CLI::ExistingFile);
    cli.add_flag("--tagged", options.tagged,
                 "Controls: each path starts with its route's number and its request's length");
    cli.add_option("--request-bytes", options.request_bytes,
                   "epoll, echo: the length of a request; 0 takes it from each connection's first request");
    cli.add_flag("--gather", options.gathers,
                 "epoll, echo, tls: answer all the requests of one read with one write");
    add_milliseconds(cli, "--timeout-ms", options.timeout, 1,
                     "app, stock: time allowed to send a request or take a reply");
    add_milliseconds(cli, "--drain-ms", options.drain_time, 0,
                     "Time that requests in flight get after SIGTERM");
    cli.add_option("--extra-cpu", options.extra_cpu_percent,
                   "planted: percent of CPU to add to the ceiling's")
        ->check(CLI::Range(0.0, 1000.0));
    add_tls(*cli.add_option_group("TLS"), options.tls);
    add_app(*cli.add_option_group("app"), options.app);
    add_faults(*cli.add_option_group("app's injected faults"), options.app.faults);
    add_upstream(*cli.add_option_group("app's /upstream"), options.app.upstream);
    add_observer(*cli.add_option_group("app's view of itself"), options.app.observer);
    cli.footer("Example: layerbench-server app --port 8080 --threads 2");
    try {
        cli.parse(argc, argv);
        options.kind = kinds.at(kind);
        options.topology = topology == "shared" ? Topology::shared : Topology::reuseport;
        options.http2 = options.kind == Kind::nghttp2 || protocol == "h2" || protocol == "grpc";
        check_together(options);
    } catch (const CLI::ParseError& error) {
        return cli.exit(error) == 0 ? 0 : 2;
    }
    return options;
}

}  // namespace layerbench::servers
