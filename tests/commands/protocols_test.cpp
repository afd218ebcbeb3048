// TLS, Unix sockets, HTTP/2, gRPC and WebSocket, on nginx, Beast's examples and gRPC's own library.

#include <gmock/gmock.h>

#include <thread>

#include "harness/load/builtin_load.hpp"
#include "harness/system/certificates.hpp"
#include "harness/system/listeners.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

const std::string with_pair = "ssl_certificate {cert}; ssl_certificate_key {key};";
const std::string brief_turns = " --connections 4 --duration 1s --repeats 1";

class Protocols : public ::testing::Test {
protected:
    void use_nginx(const std::string& directives, const std::string& more_profile = {}) const {
        workspace.write("nginx.conf.in", replace_all(*try_read(source_file("tests/data/nginx-link.conf.in")),
                                                     "# LISTEN", directives));
        workspace.write(
            "layerbench.toml",
            "[server]\ncommand = '/usr/sbin/nginx -e stderr -c {config}'\ntemplate = 'nginx.conf.in'\n" +
                more_profile);
    }

    void write_pair(const std::string& name, const std::string& type) const {
        workspace.write(name + ".pem", throwaway_pair(type).certificate);
        workspace.write(name + ".key", throwaway_pair(type).key);
    }

    [[nodiscard]] Outcome doctor(const std::string& options = {}) const {
        return workspace.layerbench("doctor --profile default --connections 2 " + options);
    }

    static std::vector<std::string> layers_in(const Outcome& outcome) {
        std::vector<std::string> names;
        for (const Layer& layer : outcome.result.runs.at(0).layers) {
            if (layer.name != "app") names.push_back(layer.name);
        }
        return names;
    }

    const std::string beast_tls = server_option(specimen("http_server_async_ssl 127.0.0.1 {port} . 1"));
    const std::string beast_websocket = server_option(specimen("websocket_server_async 127.0.0.1 {port} 1"));
    const std::string greeter = server_option(specimen("greeter"));
    Workspace workspace;
};

TEST_F(Protocols, TlsIsNoticedAndTheControlsTakeTheSubjectsTerms) {
    use_nginx(
        "listen 127.0.0.1:{port} ssl; ssl_certificate {cert.p-384}; ssl_certificate_key {key.p-384};"
        "ssl_ciphers ECDHE-ECDSA-CHACHA20-POLY1305;");
    workspace.write("nginx.conf.in", replace_all(workspace.read("nginx.conf.in"), " TLSv1.3", ""));
    // Unless it is asked for, wrk is passed over when a busy host makes the first replies slow.
    const Outcome outcome = workspace.layerbench("ladder --generator wrk --html report.html" + brief_turns);
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(problem(outcome.result, ProblemCode::speaks_tls), HasSubstr("--tls"));
    EXPECT_THAT(layers_in(outcome), ElementsAre("kernel + Asio", "TLS", "parser", "serializer"));
    EXPECT_EQ(outcome.result.runs[0].conditions.generator, GeneratorKind::wrk);
    EXPECT_FALSE(outcome.server("echo").tls);
    for (const char* rung : {"tls", "preformatted", "beast", "app", "stock"}) {
        const TlsFacts tls = outcome.server(rung).tls.value();
        EXPECT_EQ(tls.version + " " + tls.cipher + " " + tls.key,
                  "TLSv1.2 ECDHE-ECDSA-CHACHA20-POLY1305 P-384")
            << rung;
        EXPECT_TRUE(outcome.server(rung).metrics.contains(Metric::cpu_ns_per_resumed_connection)) << rung;
    }
    EXPECT_THAT(outcome.json + outcome.out + workspace.read("report.html"), Not(HasSubstr("PRIVATE KEY")));
}

TEST_F(Protocols, InitAndCountWorkOnBeastsTlsExampleAndAKeyIsItsOwnersAlone) {
    workspace.write("index.html", "Hello");
    const Outcome made = workspace.shell("layerbench init --connections 2" + beast_tls);
    ASSERT_EQ(made.exit, 0) << made;
    EXPECT_THAT(workspace.read("layerbench.toml"), HasSubstr("[connection]\ntls = true\n"));
    EXPECT_GT(workspace.layerbench("count").figure(allocations).value, 5);
    const Outcome modes =
        workspace.layerbench("doctor" + server_option("stat -c mode=%a {dir} {key}; false {cert}"));
    EXPECT_THAT(modes.err, AllOf(HasSubstr("mode=700"), HasSubstr("mode=600")));
}

TEST_F(Protocols, SniAndAClientCertificateReachTheServerAndARefusalSaysWhatToCheck) {
    write_pair("client", "p-256");
    const std::string directives = "listen 127.0.0.1:{port} ssl;" + with_pair +
                                   "ssl_verify_client on; ssl_client_certificate '{checkout}/client.pem';";
    const std::string profile =
        "[request]\npath = '/name'\n[expect]\nbody_contains = 'name=shop.test client=SUCCESS'\n"
        "[connection]\nsni = 'shop.test'\nclient_cert = 'client.pem'\n";
    use_nginx(directives, profile + "client_key = 'client.key'\n");
    EXPECT_EQ(doctor().exit, 0);
    use_nginx(directives, profile + "client_key = 'client.key'\nca_file = 'client.pem'\n");
    write_pair("client", "p-521");
    EXPECT_THAT(problem(doctor().result, ProblemCode::tls),
                AllOf(HasSubstr("verify failed"), HasSubstr("ca_file")));
    use_nginx(directives, profile);
    EXPECT_THAT(doctor().err, HasSubstr("the key too, unless client_key"));
    use_nginx(directives);
    EXPECT_THAT(doctor().err, HasSubstr("wants a client certificate"));
}

TEST_F(Protocols, ADearerKeyIsWorseAndIsNamed) {
    const Outcome outcome = workspace.layerbench(
        "compare --no-why --tls --checks connections --connections 8 --max-time 3m" +
        server_option(bundled("beast --cert {cert} --key {key}"), "--base") +
        server_option(bundled("beast --cert {cert.rsa-4096} --key {key.rsa-4096}"), "--head"));
    EXPECT_EQ(outcome.contrast(Metric::cpu_ns_per_connection).verdict, Verdict::worse) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("TLS key P-256 → RSA-4096"));
    EXPECT_LT(outcome.figure(Metric::cpu_ns_per_resumed_connection, "head").value,
              outcome.figure(Metric::cpu_ns_per_connection, "head").value);
}

TEST_F(Protocols, AHeadThatResumesNoSessionIsWorse) {
    const std::string listen =
        "listen 127.0.0.1:{port} ssl; ssl_certificate {cert.rsa-4096}; ssl_certificate_key {key.rsa-4096};"
        "ssl_session_tickets on;";
    use_nginx(listen);
    const Outcome outcome = workspace.layerbench(
        "compare --no-why --tls --checks connections --connections 8 --max-time 3m" +
        server_option("/usr/sbin/nginx -e stderr -c {config}", "--base") +
        server_option(
            "sed -i 's/tickets on/tickets off/' {config} && exec /usr/sbin/nginx -e stderr -c {config}",
            "--head"));
    EXPECT_EQ(outcome.contrast(Metric::cpu_ns_per_resumed_connection).verdict, Verdict::worse) << outcome;
}

TEST_F(Protocols, AReplyInTwoRecordsIsSeen) {
    use_nginx("listen 127.0.0.1:{port} ssl; ssl_buffer_size 150;" + with_pair);
    EXPECT_THAT(doctor().out, HasSubstr("2 records a reply"));
}

TEST_F(Protocols, AUnixSocketCarriesEveryRung) {
    use_nginx("listen unix:{socket};");
    const Outcome outcome = workspace.layerbench("ladder" + brief_turns);
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_TRUE(outcome.result.runs[0].conditions.unix_socket);
    EXPECT_THAT(layers_in(outcome), ElementsAre("kernel + Asio", "parser", "serializer"));
    EXPECT_THAT(outcome.out, HasSubstr("wrk cannot use a Unix socket"));
    EXPECT_GT(outcome.figure(syscalls).value, 1);
}

TEST_F(Protocols, AGoawayIsRoutineInAMixWithStepsAndAResetStreamIsNot) {
    use_nginx(
        "listen 127.0.0.1:{port} ssl http2; keepalive_requests 250;" + with_pair,
        "[connection]\nprotocol = 'h2'\nstreams = 4\ntls = true\n"
        "[[requests]]\npath = '/a'\nweight = 3\n[[requests]]\npath = '/b'\nthen = [{ path = '/name' }]\n");
    const Outcome outcome = workspace.layerbench("ladder" + brief_turns);
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(layers_in(outcome), ElementsAre("kernel + Asio", "TLS", "HTTP/2"));
    EXPECT_EQ(problem(outcome.result, ProblemCode::resent), "");
    EXPECT_THAT(problem(outcome.result, ProblemCode::closes_connections), HasSubstr("about 250 requests"));
    const Turn& turn = outcome.server().turns.at(0);
    EXPECT_GT(turn.requests, 4 * 250);
    EXPECT_NEAR(static_cast<double>(turn.routes.at(2).requests), 0.2 * static_cast<double>(turn.requests),
                30);

    const Outcome reset = doctor("--path /reset");
    EXPECT_EQ(reset.exit, 3);
    EXPECT_THAT(problem(reset.result, ProblemCode::reset), HasSubstr("reset a stream"));
}

// The examination is brief, so on a busy host or under a high limit it ends before the connection does.
TEST_F(Protocols, WhicheverLoadFirstReachesATlsConnectionsLimitSaysSoAndAnIdleTimeoutIsNone) {
    use_nginx("listen 127.0.0.1:{port} ssl; keepalive_requests 20; keepalive_timeout 2s;" + with_pair);
    Trial unexamined{"/usr/sbin/nginx -e stderr -c {config}", [&](Profile& profile) {
                         profile.server->template_file = workspace.path() / "nginx.conf.in";
                         profile.load.connection.tls = true;
                     }};
    const auto server = unexamined.launcher.start(unexamined.subject);
    BuiltinLoad load{*server};
    load.run({.volleys = 2});
    std::this_thread::sleep_for(2500ms);
    ASSERT_TRUE(eventually([&] { return load.tally({.requests = 0}).reconnects > 0; }));
    // At this rate each of the four rests for 2.5 s.
    EXPECT_GE(load.tally({.time = 6s, .rate = 1.6}).reconnects, 2);
    EXPECT_EQ(unexamined.noted(ProblemCode::closes_connections), "");
    BuiltinLoad{*server, Connections::one}.run({.requests = 45});
    EXPECT_THAT(unexamined.noted(ProblemCode::closes_connections), HasSubstr("about 20 requests"));
}

TEST_F(Protocols, ALoginThatEndsItsTlsConnectionIsNoLimit) {
    use_nginx(
        "listen 127.0.0.1:{port} ssl; keepalive_requests 100000000;"
        "location /login { keepalive_timeout 0; return 200 welcome; }" +
            with_pair,
        "[connection]\ntls = true\n[[session]]\npath = '/login'\n");
    const Outcome outcome = workspace.layerbench("sweep --over connections=4 --duration 1s --repeats 1");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(problem(outcome.result, ProblemCode::closes_connections), "");
}

TEST_F(Protocols, GrpcHasALadderAndItsFailuresAreNoSuccess) {
    workspace.write("hello.bin", std::string{"\x0A\x03{a}\x10\xFF\x01"});
    const std::string call =
        " --protocol grpc --streams 2 --body @hello.bin" + greeter + "--path /demo.Greeter/";
    const Outcome outcome = workspace.layerbench("ladder --quick" + brief_turns + call + "Hello");
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(layers_in(outcome), ElementsAre("kernel + Asio", "HTTP/2"));
    EXPECT_EQ(outcome.result.runs.at(0).comparison("app")->base, "nghttp2");

    const Outcome flaky = workspace.layerbench("count" + call + "Flaky");
    EXPECT_EQ(flaky.exit, 3);
    EXPECT_THAT(flaky.err, HasSubstr("grpc-status 8 (RESOURCE_EXHAUSTED)"));
    EXPECT_THAT(workspace.layerbench("doctor --protocol grpc" + greeter).err,
                AllOf(HasSubstr("no such method"), HasSubstr("--path /package.Service/Method")));
    workspace.write("layerbench.toml", "[expect]\nfailures = [8]\n");
    EXPECT_NEAR(workspace.layerbench("sweep --over streams=2" + brief_turns + call + "Flaky")
                    .server()
                    .failed_share.value(),
                0.01, 0.002);
}

TEST_F(Protocols, WebSocketHasALadderForAMixWhoseLongReplyComesInFragments) {
    workspace.write("layerbench.toml",
                    "[connection]\nprotocol = 'websocket'\n[[requests]]\nname = 'short'\nbody = 'n={seq}'\n"
                    "[[requests]]\nname = 'long'\nbody_bytes = 5000\n");
    const Outcome outcome = workspace.layerbench("ladder --quick" + brief_turns + beast_websocket);
    ASSERT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(layers_in(outcome), ElementsAre("kernel + Asio", "WebSocket"));
    EXPECT_GT(outcome.server().request("long")->metrics.at(syscalls).value,
              outcome.server().request("short")->metrics.at(syscalls).value);
}

TEST_F(Protocols, OnePlantedAllocationFailsTheGateByExactlyOneOnEachLink) {
    const std::string planted =
        "PLANT_EVERY_SEND=1 LD_PRELOAD=\"$LD_PRELOAD\":" + specimen("libplant.so") + " exec ";
    workspace.write("layerbench.toml", "[server]\ncommand = \"\"\"" + planted +
                                           specimen("layerbench-server-allocating") +
                                           " app --socket {socket} --cert {cert} --key {key} --protocol "
                                           "$SPEAKS\"\"\"\n[load]\nconnections = 2\n");
    for (const std::string protocol : {"http/1.1", "grpc", "websocket"}) {
        workspace.environment["SPEAKS"] = protocol;
        workspace.environment["PLANT"] = "none";
        const std::string options =
            " --protocol " + protocol + (protocol == "grpc" ? " --path /layerbench.Echo/Say" : "");
        workspace.write("layerbench-budgets.toml", "[profiles.default.app]\nallocations_per_request = 0\n");
        const Outcome before = workspace.layerbench("gate --update" + options);
        ASSERT_EQ(before.exit, 0) << before;
        workspace.environment["PLANT"] = "allocation";
        const Outcome after = workspace.layerbench("gate" + options);
        ASSERT_EQ(after.exit, 1) << after;
        EXPECT_EQ(after.figure(allocations).value, *before.figure(allocations).value + 1) << protocol;
    }
}

TEST_F(Protocols, ABudgetIsWrittenAgainstItsOwnProtocolsCeiling) {
    const std::string budgets = "[profiles.h2.app]\nsyscalls_per_request = 'nghttp2 + 1000'\n";
    workspace.write("layerbench-budgets.toml", budgets);
    const Outcome outcome = workspace.layerbench("gate");
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("nghttp2 + 1000 = "));
    workspace.write("layerbench-budgets.toml", replace_all(budgets, "nghttp2", "beast"));
    EXPECT_THAT(workspace.layerbench("gate").err, HasSubstr("its ceiling is nghttp2"));
}

TEST_F(Protocols, TheGateRefusesBudgetsThatWereWrittenForAnotherTransport) {
    const std::string budgets = "[profiles.default.app]\nsyscalls_per_request = 100\n";
    workspace.write("layerbench-budgets.toml",
                    budgets + "[profiles.default.workload]\ntransport = 'TLS over TCP'\n");
    const Outcome outcome = workspace.layerbench("gate");
    EXPECT_EQ(outcome.exit, 2);
    EXPECT_THAT(outcome.err, HasSubstr(R"(transport was "TLS over TCP" and is now "TCP")"));
    workspace.write("layerbench-budgets.toml", replace_all(budgets, ".app", ".tls"));
    EXPECT_THAT(workspace.layerbench("gate").err, HasSubstr("without TLS. That ladder has no such rung"));
}

TEST_F(Protocols, AFixedSocketIsGoneWhenItsServerHasBeenKilled) {
    workspace.write("layerbench.toml", "[server]\nsocket = 'own.sock'\n[expect]\nbody_varies = true\n");
    const Outcome outcome = workspace.layerbench(
        "doctor --connections 1 --tls" +
        server_option("exec openssl s_server -www -unix own.sock -cert {cert} -key {key}"));
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_FALSE(fs::exists(workspace.path() / "own.sock"));
}

TEST_F(Protocols, RemoteGeneratorsSpeakEachOfThemAndConnectionsCanBeLimited) {
    const Outcome outcome = workspace.layerbench(
        "sweep --tls --path /echo --requests-per-connection 50 --over protocol=websocket --load-via env" +
        brief_turns);
    EXPECT_EQ(outcome.exit, 0) << outcome;
    const Outcome streams = workspace.layerbench(
        "sweep --tls --protocol h2 --requests-per-connection 50 --over streams=8 --load-via env" +
        brief_turns);
    EXPECT_EQ(streams.exit, 0) << streams;
}

TEST_F(Protocols, AWrongGuessNamesTheProtocolAndTheOption) {
    const std::string plain = server_option(bundled("beast"));
    const std::vector<std::pair<std::string, std::string>> cases{
        {greeter, "speaks gRPC, not HTTP/1.1. Use --protocol grpc"},
        {greeter + "--protocol h2", "speaks gRPC, not HTTP/2"},
        {server_option(bundled("nghttp2 --cert {cert} --key {key}")),
         "speaks HTTP/2, not HTTP/1.1. Use --protocol h2"},
        {server_option(bundled("nghttp2")) + "--protocol grpc", "speaks HTTP/2, not gRPC"},
        {beast_websocket, "speaks WebSocket, not HTTP/1.1. Use --protocol websocket"},
        {server_option(bundled("preformatted")) + "--protocol h2", "speaks HTTP/1.1, not HTTP/2"},
        {server_option(bundled("preformatted")) + "--protocol websocket", "upgrade with status 200, not 101"},
        {plain + "--protocol h2", "speaks HTTP/1.1, not HTTP/2"},
        {server_option(bundled("beast --cert {cert.p-384} --key {key}")), "write {key.p-384}"},
        {plain + "--tls", "speaks HTTP/1.1 without TLS. Leave out --tls"},
        {server_option(bundled("app --socket {dir}/own")), "Pass it {socket}"},
        {server_option("openssl s_server -dtls -quiet -accept 127.0.0.1:{port} -cert {cert} -key {key}"),
         "HTTP/3"},
        {plain + "--protocol h3", "cannot be HTTP/3"},
        {plain + "--streams 2", "Add --protocol h2"}};
    for (const auto& [options, message] : cases)
        EXPECT_THAT(workspace.layerbench("doctor --connections 2" + options).err, HasSubstr(message))
            << options;
}

TEST_F(Protocols, TheBundledServersAnswerCurlOpensslAndH2load) {
    write_pair("server", "p-256");
    const std::string pair = " --cert " + shell_quote((workspace.path() / "server.pem").string()) +
                             " --key " + shell_quote((workspace.path() / "server.key").string());
    const auto said_to = [&](const std::string& server, const std::string& client) {
        const RunningServer running{bundled(server + pair)};
        return workspace.shell(replace_all(client, "ADDRESS", running.endpoint.authority())).out;
    };
    for (const char* server :
         {"tls", "preformatted", "beast", "stock", "app", "nghttp2", "app --protocol h2"})
        EXPECT_EQ(said_to(server, "curl -s --noproxy '*' --cacert server.pem https://ADDRESS/"),
                  "Hello, World!")
            << server;
    EXPECT_THAT(
        said_to("beast", "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | openssl s_client -quiet -connect ADDRESS"),
        HasSubstr("Hello, World!"));
    EXPECT_THAT(said_to("nghttp2 --threads 2", "h2load -n 2000 -c 4 -m 8 https://ADDRESS/"),
                HasSubstr("2000 succeeded"));
    EXPECT_THAT(said_to("app --protocol h2",
                        "h2load -n 40 -m 20 https://ADDRESS/delay/5 https://ADDRESS/bytes/300000"),
                HasSubstr("40 succeeded"));
}

TEST_F(Protocols, ARunningServerIsReachedByItsUrl) {
    write_pair("server", "p-256");
    const fs::path socket = workspace.root() / "socket";
    const Process on_socket{
        workspace.launch("exec " + bundled("app --threads 2 --socket " + shell_quote(socket.string())))};
    const RunningServer secure{"cd " + shell_quote(workspace.path().string()) + " && exec " +
                               bundled("app --cert server.pem --key server.key")};
    ASSERT_TRUE(eventually([&] { return !listeners_at({.path = socket}).empty(); }));
    for (const std::string& url :
         {"unix:" + socket.string(), "https://" + secure.endpoint.authority() + "/json",
          "wss://" + secure.endpoint.authority() + "/echo"}) {
        const Outcome outcome = workspace.layerbench("doctor --connections 4 --url " + shell_quote(url));
        EXPECT_EQ(outcome.exit, 0) << outcome;
        EXPECT_THAT(outcome.out, ::testing::ContainsRegex("CPU/request +will work"));
    }
}

}  // namespace
}  // namespace layerbench::testing
