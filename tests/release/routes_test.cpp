#include <gmock/gmock.h>

#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

TEST(Release, ItsRoutesAnswerAsTheyDid) {
    const RunningServer upstream{bundled("app")};
    const RunningServer app{bundled("app --test-routes --upstream-timeout-ms 30000 --upstream " +
                                    std::to_string(upstream.endpoint.port))};
    const std::vector<std::pair<std::string, int>> routes{
        {get("/"), 200},
        {get("/plaintext"), 200},
        {get("/json"), 200},
        {get("/bytes/10"), 200},
        {get("/bytes/many"), 400},
        {get("/delay/1"), 200},
        {get("/delay/long"), 400},
        {get("/orders/1"), 404},
        {post("/orders", R"({"item": 7})"), 201},
        {post("/orders", R"({"item": 7, "quantity": 2, "note": "soon"})"), 201},
        {post("/orders", "{}"), 400},
        {get("/orders/1"), 200},
        {get("/metrics"), 200},
        {get("/upstream"), 200},
        {get("/stall/1"), 200},
        {get("/hold/1"), 200},
        {get("/missing"), 404},
        {post("/plaintext", ""), 405},
    };
    for (const auto& [request, status] : routes)
        EXPECT_EQ(ask(app.endpoint, request).status, status) << request;
}

}  // namespace
}  // namespace layerbench::testing
