#include "harness/analysis/replies.hpp"

#include <gmock/gmock.h>

namespace layerbench {
namespace {

using Bodies = std::vector<std::string>;
using ::testing::HasSubstr;

std::vector<loadgen::Fetched> replies(const Bodies& bodies,
                                      const std::vector<loadgen::Header>& headers = {}) {
    std::vector<loadgen::Fetched> all;
    for (const std::string& body : bodies)
        all.push_back({{.status = 200, .body_bytes = body.size(), .headers = headers, .body = body}});
    return all;
}

std::string difference(const std::vector<loadgen::Fetched>& base, const std::vector<loadgen::Fetched>& head) {
    return reply_difference(base, head, [](std::string_view text) { return std::string{text}; }).value_or("");
}

TEST(SameReply, WhatVariesWithinOneServerMayVaryBetweenTwo) {
    EXPECT_EQ(difference(replies({"{id:1,n:5}", "{id:2,n:5}"}), replies({"{id:100,n:5}", "{id:101,n:5}"})),
              "");
    EXPECT_EQ(difference(replies({"t=ab+c/d", "t=a/bc+d"}), replies({"t=+abcde", "t=abc/de"})), "");
    EXPECT_EQ(
        difference(replies({"a"}, {{"Date", "1"}, {"Connection", "close"}}), replies({"a"}, {{"date", "2"}})),
        "");
}

TEST(SameReply, AnythingElseIsNamed) {
    EXPECT_THAT(difference(replies({"{id:1,n:5}", "{id:2,n:5}"}), replies({"{id:1,n:6}", "{id:2,n:6}"})),
                HasSubstr(R"("6}" where base has "5}")"));
    EXPECT_THAT(difference(replies({"a,1", "a,2"}), replies({"a,", "a,"})), HasSubstr("body"));
    EXPECT_THAT(difference(replies({"a+b, and much more", "ab+, and much more"}), replies({"a+b", "ab+"})),
                HasSubstr("bytes long"));
    EXPECT_EQ(difference(replies({"a"}, {{"ETag", "1"}}), replies({"a"})), "it lacks the header etag");
    EXPECT_THAT(difference(replies({"a"}, {{"Content-Type", "x"}}), replies({"a"}, {{"Content-Type", "y"}})),
                HasSubstr("content-type"));
}

TEST(Expectation, LeavesRoomForGrowingIdsButNotForAnEmptyBody) {
    const auto expectation = expectation_from(replies({"{id:1}", "{id:2}"}), {});
    EXPECT_FALSE(check_reply(replies({"{id:123456789}"})[0].reply, expectation));
    EXPECT_TRUE(check_reply(replies({""})[0].reply, expectation));
    EXPECT_FALSE(
        check_reply(replies({""})[0].reply, expectation_from(replies({"{id:1}"}), {.body_varies = true})));
}

}  // namespace
}  // namespace layerbench
