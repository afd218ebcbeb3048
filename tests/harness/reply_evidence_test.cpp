#include "harness/analysis/replies/reply_evidence.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

namespace layerbench {
namespace {

using ::testing::HasSubstr;

/// A process's answer to the request for an item.
using Answer = std::function<std::string(std::uint64_t)>;

/// The difference that is found in so many requests. A witness answers as `again` does.
std::string found_between(const Answer& base, const Answer& head, const Answer& again,
                          unsigned requests = 200) {
    const auto sample = [](const Answer& answer, std::uint64_t item) {
        return loadgen::Sample{0, item, {.status = 200, .body = answer(item)}, fmt::format("GET /{}", item)};
    };
    const Traffic traffic{.routes = std::vector<RouteSpec>(1)};
    std::vector<RouteReplies> first(1);
    for (unsigned item = 0; item < 4; ++item) first[0].by_input[item].push_back({sample(base, item).reply});
    ReplyEvidence evidence{traffic, first};
    for (unsigned item = 0; item < requests; ++item) {
        evidence.add(Side::head, sample(head, item));
        evidence.add(Side::base, sample(base, item));
    }
    for (const auto& [route, item] : evidence.questions()) evidence.add_witness(sample(again, item));
    return evidence.difference(unredacted).value_or("");
}

class Evidence : public ::testing::Test {
protected:
    /// With a token, and a value that is 0 or 1 by chance.
    Answer json(unsigned wrong_every = 0) {
        return [this, wrong_every](std::uint64_t item) {
            const bool is_wrong = wrong_every > 0 && item % wrong_every == 0;
            return fmt::format(R"({{"token":"{}","coin":{},"items":[{{"price":{}}}]}})", random(),
                               random() % 2, is_wrong ? 1 : item + 100);
        };
    }

    Answer page(unsigned wrong_every = 0) {
        return [this, wrong_every](std::uint64_t item) {
            const bool is_wrong = wrong_every > 0 && item % wrong_every == 0;
            return fmt::format("<p>token {}{} price {} euros</p>", random(), random() % 2 == 0 ? "+abc/" : "",
                               is_wrong ? 1 : item + 100);
        };
    }

    std::mt19937_64 random{1};
};

TEST_F(Evidence, WhatVariesByChanceIsNeverBlamed) {
    for (unsigned run = 0; run < 50; ++run) {
        EXPECT_EQ(found_between(json(), json(), json(), 10 + run), "");
        EXPECT_EQ(found_between(page(), page(), page(), 10 + run), "");
    }
}

TEST_F(Evidence, AWrongValueBesideThatIsNamedEvenIfItIsRare) {
    EXPECT_THAT(found_between(json(), json(20), json()),
                HasSubstr("to GET /140, its body's /items/0/price has 1 where base has 240"));
    EXPECT_THAT(found_between(page(), page(20), page()),
                HasSubstr(R"(after "price", has 1 where base has 240)"));
}

TEST_F(Evidence, ATokenThatIsMadeOnlyOnceIsNamedAndACoarserClockIsNot) {
    const auto with = [](auto value) {
        return [value](std::uint64_t item) { return fmt::format(R"({{"trace":"{}"}})", value(item)); };
    };
    const Answer fresh = with([this](auto) { return fmt::format("{:016x}{:016x}", random(), random()); });
    EXPECT_THAT(found_between(fresh, with([](auto) { return std::string(32, 'a'); }), fresh),
                HasSubstr("/trace repeats a value"));
    const Answer one_of_five =
        with([](auto item) { return std::string(32, static_cast<char>('a' + item % 5)); });
    EXPECT_THAT(found_between(fresh, one_of_five, fresh), HasSubstr("/trace repeats a value"));
    const Answer clock = with([this](auto) { return 1'800'000'000'000'000'000 + random() % 1'000'000'000; });
    EXPECT_EQ(found_between(clock, with([](auto) { return 1'800'000'000'000'000'000; }), clock), "");
}

TEST_F(Evidence, ShortTokensThatResembleEachOtherByChanceAreStillTokens) {
    const auto with = [](auto value) {
        return [value](std::uint64_t item) { return fmt::format(R"({{"id":"{:016x}"}})", value(item)); };
    };
    const Answer fresh = with([this](auto) { return random(); });
    EXPECT_THAT(found_between(fresh, with([](auto item) { return item % 1000; }), fresh, 3000),
                HasSubstr("/id repeats a value"));
}

TEST_F(Evidence, AnETagThatOutlivesItsContentIsNamedOnlyIfBasesNeverDoes) {
    const auto found = [](const Answer& base_tag, const Answer& head_tag,
                          const std::string& request = "GET /page") {
        const Traffic traffic{.routes = std::vector<RouteSpec>(1)};
        ReplyEvidence evidence{traffic, std::vector<RouteReplies>(1)};
        for (unsigned edit = 0; edit < 100; ++edit) {
            for (const Side side : {Side::base, Side::head}) {
                const std::string tag = (side == Side::base ? base_tag : head_tag)(edit);
                evidence.add(side, {0,
                                    edit,
                                    {.status = 200, .headers = {{"ETag", tag}}, .body = std::to_string(edit)},
                                    request});
            }
        }
        return evidence.difference(unredacted).value_or("");
    };
    const auto renewed_every = [](unsigned edits, const std::string& prefix = "") -> Answer {
        return [=](std::uint64_t edit) { return fmt::format("{}\"{}\"", prefix, edit / edits); };
    };
    EXPECT_THAT(found(renewed_every(1), renewed_every(1000)), HasSubstr("its ETag stays the same"));
    EXPECT_EQ(found(renewed_every(1), renewed_every(1, "v2-")), "");
    EXPECT_EQ(found(renewed_every(1), renewed_every(1000, "W/")), "");
    for (const char* request : {"GET /orders/{order}", "GET /users/***"})
        EXPECT_EQ(found(renewed_every(1), renewed_every(1000), request), "");
    EXPECT_EQ(found(renewed_every(3), renewed_every(6)), "");
}

TEST_F(Evidence, AValueThatHasDriftedInBaseItselfIsNotBlamed) {
    // The sides differ only in items that head alone has sold. Base has sold others, and a fresh process
    // none.
    const auto having_sold = [](std::uint64_t from, std::uint64_t to) {
        return [=](std::uint64_t item) {
            return fmt::format(R"({{"sold":{}}})",
                               (item >= from && item < to) || (to > 0 && item > 190) ? 1 : 0);
        };
    };
    EXPECT_EQ(found_between(having_sold(1, 1), having_sold(0, 50), having_sold(0, 0)), "");
    EXPECT_THAT(found_between(having_sold(1, 1), having_sold(0, 50), having_sold(1, 1)), HasSubstr("/sold"));
}

}  // namespace
}  // namespace layerbench
