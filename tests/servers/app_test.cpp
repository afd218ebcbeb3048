#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <list>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "harness/system/listeners.hpp"
#include "loadgen/fetch.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

using ::testing::HasSubstr;

TEST(App, ServesItsRoutes) {
    const RunningServer app{bundled("app")};
    EXPECT_EQ(ask(app.endpoint, get("/plaintext?x=1")).body, "Hello, World!");
    EXPECT_EQ(ask(app.endpoint, get("/bytes/3")).body, "xxx");
    EXPECT_EQ(ask(app.endpoint, get("/delay/5")).body, "Hello, World!");
    const auto json = ask(app.endpoint, get("/json", "X-Request-Id: abc\r\n"));
    EXPECT_EQ(json.body, R"({"message":"Hello, World!"})");
    EXPECT_EQ(header_of(json, "Content-Type"), "application/json");
    EXPECT_EQ(header_of(json, "X-Request-Id"), "abc");
}

TEST(App, TellsAClientThatWaitsToSendItsBodyAndNoOther) {
    const RunningServer app{bundled("app")};
    const std::string head =
        "POST /upload HTTP/1.1\r\nHost: t\r\nContent-Length: 5\r\nExpect: 100-Continue\r\n\r\n";
    RawClient client{app.endpoint};
    for (int i = 0; i < 2; ++i) {
        client.send(head);
        ASSERT_TRUE(client.receive());
        client.send("hello");
        const loadgen::Reply reply = client.reply().value();
        EXPECT_EQ(reply.body, "5 bytes");
        EXPECT_EQ(reply.interim_bytes, std::string_view{"HTTP/1.1 100 Continue\r\n\r\n"}.size());
    }
    EXPECT_EQ(ask(app.endpoint, head + "hello").interim_bytes, 0U);
    EXPECT_EQ(ask(app.endpoint, replace_all(head, ": 5", ": 5000000")).status, 413);
}

TEST(App, SendsEachHeaderOnceAndFindsItsOwnInAnyCase) {
    const RunningServer app{bundled("app")};
    const loadgen::Workload workload{
        .scenario = loadgen::Scenario::of({"GET /plaintext HTTP/1.1\r\nA: 1\r\nx-request-ID: "
                                           "first\r\nhOST: t\r\nX-Request-Id: second\r\n\r\n"})};
    EXPECT_EQ(std::get<loadgen::Fetched>(loadgen::fetch(app.endpoint, workload)).raw,
              "HTTP/1.1 200 OK\r\nServer: layerbench\r\nX-Request-Id: first\r\nContent-Type: "
              "text/plain\r\nContent-Length: 13\r\n\r\nHello, World!");
    EXPECT_EQ(ask(app.endpoint, get("/", "X-Request-Id:\r\n")).headers.size(), 3U);
    EXPECT_EQ(header_of(ask(app.endpoint, get("/bytes/0")), "Content-Length"), "0");
    for (const char* path : {"/plaintext/", "/plaintex", "/bytes/", "//"})
        EXPECT_EQ(ask(app.endpoint, get(path)).status, 404) << path;
}

TEST(App, AnswersHeadWithoutABodyAndKeepsRepliesInOrder) {
    const RunningServer app{bundled("app")};
    RawClient client{app.endpoint};
    client.send("HEAD / HTTP/1.1\r\nHost: t\r\n\r\n" + get("/delay/20") +
                get("/bytes/1", "Connection: close\r\n"));
    EXPECT_EQ(header_of(client.reply(true).value(), "Content-Length"), "13");
    EXPECT_EQ(client.reply().value().body, "Hello, World!");
    EXPECT_EQ(client.reply().value().body, "x");
    EXPECT_TRUE(client.ends());
}

TEST(App, RefusesWithTheRightStatus) {
    const RunningServer app{bundled("app")};
    const std::vector<std::pair<std::string, int>> cases{
        {"nonsense\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\n\r\n", 400},
        {get("/orders/x"), 400},
        {get("/bytes/99999999999"), 400},
        {get("/nowhere"), 404},
        {get("/orders/1"), 404},
        {get("/orders/1/more"), 404},
        {get("/orders"), 405},
        {post("/orders", std::string((1 << 20) + 1, ' ')), 413},
        {get("/", "Transfer-Encoding: chunked\r\n") + "200000\r\n" + std::string(2 << 20, 'x'), 413},
        {get("/", "X: " + std::string(9000, 'x') + "\r\n"), 431}};
    for (const auto& [request, status] : cases)
        EXPECT_EQ(ask(app.endpoint, request).status, status) << request.substr(0, 60);
    EXPECT_EQ(header_of(ask(app.endpoint, post("/json", "")), "Allow"), "GET, HEAD");
}

TEST(App, ValidatesOrders) {
    const RunningServer app{bundled("app")};
    const std::vector<std::pair<std::string, std::string>> cases{
        {"{", "JSON object"},
        {"[1]", "JSON object"},
        {"{}", "item is required"},
        {R"({"item": "7"})", "item must"},
        {R"({"item": 7, "quantity": 0})", "quantity must"},
        {R"({"item": 7, "note": 1})", "note must"},
        {R"({"item": 7, "colour": 1})", "only item"}};
    for (const auto& [body, complaint] : cases) {
        const auto reply = ask(app.endpoint, post("/orders", body));
        EXPECT_EQ(reply.status, 400) << body;
        EXPECT_THAT(reply.body, HasSubstr(complaint));
    }
}

TEST(App, KeepsOnlyTheNewestOrders) {
    const RunningServer app{bundled("app --max-orders 2")};
    for (int i = 0; i < 3; ++i)
        EXPECT_EQ(ask(app.endpoint, post("/orders", R"({"item": 7, "note": "é"})")).status, 201);
    EXPECT_EQ(ask(app.endpoint, get("/orders/1")).status, 404);
    EXPECT_EQ(ask(app.endpoint, get("/orders/2")).body, R"({"id":2,"item":7,"quantity":1,"note":"é"})");
}

TEST(App, SharesOrdersBetweenReactors) {
    const RunningServer app{bundled("app --threads 4")};
    const auto place_orders = [&](int item) {
        std::set<std::string> locations;
        for (int i = 0; i < 40; ++i) {
            const auto created =
                ask(app.endpoint, post("/orders", "{\"item\": " + std::to_string(item) + "}"));
            locations.insert(header_of(created, "Location"));
            EXPECT_EQ(ask(app.endpoint, get(header_of(created, "Location"))).body, created.body);
        }
        return locations;
    };
    std::vector<std::future<std::set<std::string>>> customers;
    for (int item = 1; item <= 4; ++item)
        customers.push_back(std::async(std::launch::async, place_orders, item));
    std::set<std::string> all;
    for (auto& customer : customers) all.merge(customer.get());
    EXPECT_EQ(all.size(), 160);
}

TEST(App, TimesOutIdleAndSlowClients) {
    const RunningServer app{bundled("app --timeout-ms 200 --threads 2 --topology shared")};
    EXPECT_TRUE(RawClient{app.endpoint}.ends());
    RawClient slow{app.endpoint};
    slow.send("GET / HTTP/1.1\r\nX: ");
    int bytes = 0;
    for (; bytes < 1000 && slow.send("x"); ++bytes) std::this_thread::sleep_for(20ms);
    EXPECT_LT(bytes, 1000);
}

TEST(App, AcceptsAgainAfterRunningOutOfDescriptors) {
    const RunningServer app{"ulimit -n 40; " + bundled("app")};
    ASSERT_EQ(ask(app.endpoint, get("/")).status, 200);
    std::list<RawClient> crowd;
    for (int i = 0; i < 60; ++i) crowd.emplace_back(app.endpoint);
    ASSERT_TRUE(eventually([&] { return fs::exists("/proc/" + std::to_string(app.pid()) + "/fd/39"); }));
    RawClient waiting{app.endpoint};
    waiting.send(get("/"));
    crowd.clear();
    EXPECT_EQ(waiting.reply().value().status, 200);
}

TEST(App, DrainsOnSigterm) {
    RunningServer app{bundled("app --drain-ms 60000")};
    RawClient idle{app.endpoint};
    RawClient half_sent{app.endpoint};
    idle.send(get("/"));
    half_sent.send(get("/") + "GET /json HT");
    ASSERT_TRUE(idle.reply() && half_sent.reply());

    ::kill(app.pid(), SIGTERM);
    EXPECT_TRUE(idle.ends());
    EXPECT_TRUE(listeners_on(app.endpoint.port).empty());
    half_sent.send("TP/1.1\r\nHost: t\r\n\r\n");
    const auto last = half_sent.reply().value();
    EXPECT_EQ(last.status, 200);
    EXPECT_FALSE(last.keep_alive);
    half_sent.finish_sending();
    EXPECT_EQ(app.process.wait(30s), 0);
}

}  // namespace
}  // namespace layerbench::testing
