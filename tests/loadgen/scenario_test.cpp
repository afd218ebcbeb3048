#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <boost/json/parse.hpp>
#include <cmath>
#include <numeric>

#include "loadgen/user.hpp"

namespace layerbench::loadgen {
namespace {

Scenario mix_of(const std::vector<unsigned>& weights) {
    Scenario scenario;
    for (const unsigned weight : weights) scenario.routes.push_back({.weight = static_cast<double>(weight)});
    return scenario;
}

RC_GTEST_PROP(Order, AnyRunOfVisitsHoldsEachShareToWithinAFew, (std::uint64_t seed)) {
    const auto weights =
        *rc::gen::nonEmpty(rc::gen::container<std::vector<unsigned>>(rc::gen::inRange(1U, 1000U)));
    const unsigned visits = *rc::gen::inRange(1U, 20'000U);
    Order order{mix_of(weights), seed};
    std::vector<double> counts(weights.size());
    for (unsigned visit = 0; visit < visits; ++visit) ++counts.at(order.next().route);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t route = 0; route < weights.size(); ++route)
        RC_ASSERT(std::abs(counts[route] - visits * (weights[route] / total)) < 8);
}

TEST(Order, OneSeedGivesOneSequenceWhateverSingleVisitsComeBetween) {
    const Scenario scenario = mix_of({7, 2, 1});
    Order base{scenario, 5};
    Order head{scenario, 5};
    Order other{scenario, 6};
    for (int visit = 0; visit < 100; ++visit) {
        EXPECT_EQ(head.next(2).route, 2U);
        const Call call = base.next();
        const Call twin = head.next();
        EXPECT_EQ(std::pair(call.route, call.draw), std::pair(twin.route, twin.draw));
        EXPECT_NE(call.draw, other.next().draw);
    }
}

std::vector<double> shares_of_rows(const Variable& variable) {
    constexpr unsigned draws = 200'000;
    std::vector<double> shares(variable.rows);
    for (unsigned draw = 0; draw < draws; ++draw)
        shares.at(variable.row_for(seed_for(1, draw))) += 1.0 / draws;
    return shares;
}

TEST(Variable, DrawsItsRowsEvenlyOrByZipfsLaw) {
    for (const double share : shares_of_rows({.rows = 10})) EXPECT_NEAR(share, 0.1, 0.004);
    const std::vector<double> shares = shares_of_rows({.rows = 100, .is_zipf = true});
    constexpr double hundredth_harmonic = 5.18738;
    for (const unsigned rank : {1, 2, 3, 10, 100})
        EXPECT_NEAR(shares[rank - 1] * rank * hundredth_harmonic, 1, 0.02 * std::sqrt(rank)) << rank;
}

RC_GTEST_PROP(Variable, NeverLeavesItsRange, (std::uint64_t random, bool is_zipf)) {
    const auto rows = *rc::gen::inRange<std::uint64_t>(1, 2'000'000'000'000'000'001);
    RC_ASSERT((Variable{.rows = rows, .is_zipf = is_zipf}.row_for(random)) < rows);
}

RC_GTEST_PROP(Encoding, NoValueLeavesItsPlace, (const std::string& value)) {
    RC_ASSERT(encoded(value, Encoding::url_part).find_first_of(" /?&=#+\r\n") == std::string::npos);
    for (const Encoding encoding : {Encoding::url, Encoding::url_text})
        RC_ASSERT(encoded(value, encoding).find_first_of(" \r\n") == std::string::npos);
    RC_ASSERT(encoded(value, Encoding::header).find_first_of("\r\n") == std::string::npos);
    RC_ASSERT(encoded(value, Encoding::xml).find_first_of("<>\"'") == std::string::npos);
}

RC_GTEST_PROP(Encoding, JsonGivesTheValueBack, ()) {
    const auto value = *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127));
    RC_ASSERT(boost::json::parse("\"" + encoded(value, Encoding::json_string) + "\"").as_string() == value);
    RC_ASSERT(boost::json::parse("[" + encoded(value, Encoding::json_value) + "]").as_array().size() == 1U);
}

TEST(CookieJar, KeepsReplacesAndForgets) {
    CookieJar jar;
    for (const char* header : {"id=1; Path=/; HttpOnly", "theme=dark", "id=a=b", "junk", "gone=1",
                               "gone=; Max-Age=0", "old=1", "old=x; expires=Thu, 01 Jan 1970 00:00:00 GMT"})
        jar.set(header);
    EXPECT_EQ(jar.header(), "id=a=b; theme=dark");
}

}  // namespace
}  // namespace layerbench::loadgen
