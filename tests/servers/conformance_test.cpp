// What every bundled server must do, in both topologies.

#include <gmock/gmock.h>

#include <iterator>
#include <list>
#include <sstream>
#include <thread>

#include "harness/system/listeners.hpp"
#include "loadgen/generator.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

using Variant = std::tuple<std::string, std::string>;

class AnyServer : public ::testing::TestWithParam<Variant> {
protected:
    static const std::string& kind() { return std::get<0>(GetParam()); }

    static std::string command(const std::string& options = "") {
        return bundled(kind() + " --threads 2 --topology " + std::get<1>(GetParam()) + " " + options);
    }

    /// Sends `copies` of the request in pieces, and expects as many replies and not a byte more.
    static void expect_one_reply_each(const std::string& request, int copies, std::size_t piece) {
        const RunningServer server{command("--request-bytes " + std::to_string(request.size()))};
        RawClient client{server.endpoint};
        std::string stream;
        for (int i = 0; i < copies; ++i) stream += request;
        for (std::size_t at = 0; at < stream.size(); at += piece) {
            ASSERT_TRUE(client.send(stream.substr(at, piece)));
            std::this_thread::sleep_for(200us);
        }
        client.finish_sending();
        for (int i = 0; i < copies; ++i) EXPECT_EQ(client.reply().value().status / 100, 2);
        EXPECT_TRUE(client.ends());
    }
};

class Control : public AnyServer {};

TEST_P(AnyServer, AnswersEachRequestOnceHoweverItArrives) {
    expect_one_reply_each(get("/"), 50, 100'000);
    expect_one_reply_each(get("/"), 3, 1);
    expect_one_reply_each(post("/orders", "{\"item\": 7\r\n\r\n" + std::string(40'000, ' ') + "}"), 3, 7001);
}

TEST_P(AnyServer, WorksByHandOnLoopbackAlone) {
    const RunningServer server{command()};
    EXPECT_EQ(ask(server.endpoint, get("/")).body, "Hello, World!");
    const std::size_t listeners = std::get<1>(GetParam()) == "shared" ? 1 : 2;
    EXPECT_TRUE(eventually([&] { return listeners_on(server.endpoint.port).size() == listeners; }));
    EXPECT_TRUE(std::holds_alternative<loadgen::Fault>(loadgen::fetch(
        {"127.0.0.2", server.endpoint.port}, {.scenario = loadgen::Scenario::of({get("/")})})));
}

TEST_P(AnyServer, ServesManyConnectionsFromSeveralThreads) {
    const RunningServer server{command()};
    loadgen::Generator generator{server.endpoint,
                                 {.scenario = loadgen::Scenario::of({get("/")}, {.body = "Hello, World!"}),
                                  .connections = 32,
                                  .pipeline = 4,
                                  .threads = 2}};
    const loadgen::Tally tally = generator.run({.requests = 1000});
    EXPECT_FALSE(tally.fault);
    EXPECT_EQ(tally.requests, 1000);
    EXPECT_EQ(tally.reconnects, 0);
}

TEST_P(AnyServer, OutlastsBadClients) {
    RunningServer server{command()};
    std::list<RawClient> lingering;
    for (const std::string& bytes : {std::string{"\x16\x03\x01 not HTTP\r\n\r\n"}, std::string{"GET / HT"},
                                     std::string{}, get("/", "X: " + std::string(70'000, 'x') + "\r\n"),
                                     get("/", "Content-Length: 99999999999999999999\r\n"),
                                     get("/", "Transfer-Encoding: chunked\r\n") + "zz\r\n"}) {
        lingering.emplace_back(server.endpoint).send(bytes, 100ms);
        RawClient{server.endpoint}.send(bytes, 100ms);  // Ends with a reset.
        RawClient& half_closed = lingering.emplace_back(server.endpoint);
        half_closed.send(bytes, 100ms);
        half_closed.finish_sending();
    }
    EXPECT_EQ(ask(server.endpoint, get("/")).status, 200);
    EXPECT_FALSE(server.process.is_down());
}

TEST_P(AnyServer, StopsReadingFromAClientThatNeverReads) {
    const MemoryFile reply{"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + std::string(100'000, 'x')};
    const RunningServer server{command("--reply " + reply.path().string())};
    const std::string request = get("/bytes/100000", "X: " + std::string(4000, 'x') + "\r\n");
    RawClient greedy{server.endpoint};
    int sent = 0;
    while (sent < 20'000 && greedy.send(request, 200ms)) ++sent;
    EXPECT_LT(sent, 20'000);
    EXPECT_EQ(ask(server.endpoint, request).body_bytes, 100'000);
}

TEST_P(Control, ReplaysARecordedReplyAndKeepsTheConnection) {
    const MemoryFile reply{
        "HTTP/1.1 201 Made\r\nx-odd: a\r\nSet-Cookie: 1\r\nSet-Cookie: 2\r\nConnection: close\r\n"
        "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"};
    const RunningServer server{command("--reply " + reply.path().string())};
    RawClient client{server.endpoint};
    client.send(get("/") + get("/"));
    for (int i = 0; i < 2; ++i) {
        const loadgen::Reply replayed = client.reply().value();
        EXPECT_EQ(replayed.status, 201);
        EXPECT_EQ(replayed.body, "abc");
        const std::vector<loadgen::Header> headers{
            {"x-odd", "a"}, {"Set-Cookie", "1"}, {"Set-Cookie", "2"}, {"Transfer-Encoding", "chunked"}};
        EXPECT_EQ(replayed.headers, headers);
    }
}

TEST(Ceiling, FaultsNoPagesInAgainForLargeReplies) {
    if (sanitized) GTEST_SKIP() << "a sanitizer brings its own allocator";
    const MemoryFile reply{"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + std::string(100'000, 'x')};
    for (const std::string& kind : {"beast --reply " + reply.path().string(), std::string{"app"}}) {
        const RunningServer server{bundled(kind)};
        const auto page_faults = [&] {
            const std::string stat = try_read("/proc/" + std::to_string(server.pid()) + "/stat").value();
            std::istringstream fields{stat.substr(stat.rfind(')') + 1)};
            return std::stod(*std::next(std::istream_iterator<std::string>{fields}, 7));
        };
        loadgen::Generator generator{
            server.endpoint, {.scenario = loadgen::Scenario::of({get("/bytes/100000")}), .connections = 64}};
        const double before = page_faults();
        const loadgen::Tally tally = generator.run({.requests = 4000});
        ASSERT_EQ(tally.requests, 4000) << kind;
        // The first use of 64 bodies takes 1,600 of them.
        EXPECT_LT(page_faults() - before, 4000) << kind;
    }
}

std::string name_of_variant(const ::testing::TestParamInfo<Variant>& info) {
    return std::get<0>(info.param) + "_" + std::get<1>(info.param);
}

const auto topologies = ::testing::Values("reuseport", "shared");
INSTANTIATE_TEST_SUITE_P(Bundled, AnyServer,
                         ::testing::Combine(::testing::Values("epoll", "echo", "preformatted", "beast",
                                                              "stock", "app"),
                                            topologies),
                         name_of_variant);
INSTANTIATE_TEST_SUITE_P(Bundled, Control,
                         ::testing::Combine(::testing::Values("echo", "preformatted", "beast", "stock"),
                                            topologies),
                         name_of_variant);

}  // namespace
}  // namespace layerbench::testing
