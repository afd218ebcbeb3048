#include "harness/analysis/replies/replies.hpp"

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

TEST(SameReply, AListWhoseLengthVariesMayEndAsItWill) {
    EXPECT_EQ(difference(replies({"[1]", "[1,2]"}), replies({"[1,3,4]", "[1]"})), "");
}

TEST(SameReply, AValueThatVariesInOneItemMayBeExcusedInAll) {
    const auto base = replies(
        {R"([{"new":true,"n":1},{"new":true,"n":2}])", R"([{"new":false,"n":1},{"new":true,"n":2}])"});
    const std::set<std::string> excused = varying_places({{{0, base}}});
    const auto with = [&](const std::string& head) {
        return reply_difference(base, replies({head}), unredacted, excused).value_or("");
    };
    EXPECT_EQ(with(R"([{"new":true,"n":1},{"new":false,"n":2}])"), "");
    EXPECT_THAT(with(R"([{"new":true,"n":1},{"new":true,"n":3}])"), HasSubstr("/1/n"));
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

TEST(SameReply, WhatFollowsATokenIsComparedToo) {
    const auto after_tokens = [](const std::string& before, const std::string& after) {
        return replies({before + "ab+c/de" + after, before + "f/gh+ij" + after, before + "+klmno/" + after});
    };
    EXPECT_EQ(difference(after_tokens("t=", " price 100"), after_tokens("t=", " price 100")), "");
    EXPECT_THAT(difference(after_tokens("t=", " price 100"), after_tokens("t=", " error 503")),
                HasSubstr("lacks \"100\""));
    const auto json = [&](const std::string& rest) {
        return after_tokens(R"({"token":")", "\"," + rest + "}");
    };
    EXPECT_EQ(difference(json(R"("price":100)"), json(R"("error":"x")")), "it lacks the body's /price");
    EXPECT_THAT(difference(json(R"("a":1,"b":2)"), json(R"("a":2,"b":1)")), HasSubstr("body's /a has \"2\""));
    EXPECT_THAT(difference(json(R"("a":"red")"), json(R"("a":"blue")")),
                ::testing::EndsWith(R"(has "blue" where base has "red")"));
    EXPECT_THAT(difference(json(R"("a":[1,2])"), json(R"("a":[1  ])")), HasSubstr("/a/1"));
    EXPECT_THAT(difference(json(R"("a":1)"), json(R"("a":"1")")), HasSubstr("/a"));
    EXPECT_EQ(difference(json(R"("a":1,"b":2)"), json(R"( "b": 2, "a": 1 )")), "");
}

TEST(ReplyShape, AllowsNewIdsAndNamesWhatIsGone) {
    const auto first = replies({R"({"id":1,"state":"ok","t":"abc"})", R"({"id":2,"state":"ok","t":"def"})"},
                               {{"ETag", "1"}});
    const auto lacking = [&](const std::string& body, const std::vector<loadgen::Header>& headers,
                             bool varies = false) {
        const ReplyShape shape{
            first, {.body_varies = varies}, [](std::string_view text) { return std::string{text}; }};
        return shape.lacking_in(replies({body}, headers)[0].reply).value_or("");
    };
    EXPECT_EQ(lacking(R"({"id":77,"state":"ok","t":"x","more":1})", {{"etag", "2"}}), "");
    EXPECT_EQ(lacking(R"({"id":77,"state":"ok","t":"x"})", {}), "the header etag");
    EXPECT_EQ(lacking(R"({"error":"overloaded"})", {{"etag", "2"}}), "the body's /id");
    EXPECT_EQ(lacking(R"({"id":7,"state":"no","t":"x"})", {{"etag", "2"}}),
              "the word \"ok\" in the body's /state");
    EXPECT_EQ(lacking("anything", {{"etag", "2"}}, true), "");
}

TEST(ReplyShape, HoldsHeadToAPartThatBaseAlwaysHas) {
    ReplyShape shape{replies({R"({"a":1,"signed":1})", R"({"a":1})"}), {}, [](std::string_view text) {
                         return std::string{text};
                     }};
    const loadgen::Reply without = replies({R"({"a":1})"})[0].reply;
    EXPECT_EQ(shape.lacking_in(without), std::nullopt);
    shape.add_parts_of(replies({R"({"a":1,"signed":1,"odd":1})", R"({"a":1,"signed":2})"}));
    EXPECT_EQ(shape.lacking_in(without), "the body's /signed");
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
