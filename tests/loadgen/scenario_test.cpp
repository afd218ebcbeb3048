#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <boost/json/parse.hpp>
#include <cmath>
#include <ctime>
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

const CookieTime start_of_2020 = std::chrono::sys_days{std::chrono::year{2020} / 1 / 1};

/// What is sent so long after these headers came, at the start of 2020.
std::string cookies_after(const std::vector<std::string>& headers, std::chrono::seconds later = 0s) {
    CookieJar jar;
    for (const std::string& header : headers) jar.set(header, start_of_2020);
    std::string sent;
    jar.write("", sent, start_of_2020 + later);
    return sent;
}

TEST(CookieJar, KeepsReplacesAndForgets) {
    EXPECT_EQ(cookies_after({"id=1; Path=/; HttpOnly", "theme=dark", "id=a=b", "junk", "=x", ";a=b", "gone=1",
                             "gone=; Max-Age=0"}),
              "id=a=b; theme=dark");
}

TEST(CookieJar, AnyPastDateExpiresACookieAndMaxAgeGoesFirst) {
    for (const std::string attributes :
         {"expires=Thu, 01 Jan 1970 00:00:00 GMT", "Expires=Mon, 01 Jan 2001 00:00:00 GMT",
          "Expires=Thursday, 01-Jan-70 00:00:01 GMT", "EXPIRES = Tue Dec 31 23:59:59 2019", "Max-Age=-1",
          "max-age=00", "Max-Age=0; Expires=Fri, 31 Dec 9999 23:59:59 GMT",
          "Max-Age=9; Max-Age=0; Max-Age=soon"})
        EXPECT_EQ(cookies_after({"id=1", "id=2; " + attributes}), "") << attributes;
    for (const std::string attributes :
         {"Max-Age=3600; Expires=Thu, 01 Jan 1970 00:00:00 GMT", "Expires=Fri, 31 Dec 9999 23:59:59 GMT",
          "Expires=01-Jan-69 00:00:00", "Expires=1970", "Expires=30 Feb 2001 00:00:00",
          "Expires=1 Jan 2001 24:00:00", "Max-Age=-", "Max-Age=99999999999999999999"})
        EXPECT_EQ(cookies_after({"id=1", "id=2; " + attributes}), "id=2") << attributes;
}

TEST(CookieJar, ACookieStopsBeingSentWhenItsTimeIsUp) {
    const std::vector<std::string> headers{"a=1; Max-Age=5", "b=2; Expires=Wed, 01 Jan 2020 00:00:09 GMT",
                                           "c=3"};
    EXPECT_EQ(cookies_after(headers, 4s), "a=1; b=2; c=3");
    EXPECT_EQ(cookies_after(headers, 5s), "b=2; c=3");
    EXPECT_EQ(cookies_after(headers, 9s), "c=3");
}

RC_GTEST_PROP(CookieDate, IsReadAsTheCLibraryWroteIt, ()) {
    const auto time = *rc::gen::resize(100, rc::gen::inRange<std::time_t>(0, 3'000'000'000));
    const char* form =
        *rc::gen::element<const char*>("%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y");
    std::tm parts{};
    std::array<char, 64> text{};
    std::strftime(text.data(), text.size(), form, ::gmtime_r(&time, &parts));
    RC_ASSERT(parse_cookie_date(text.data()) == CookieTime{std::chrono::seconds{time}});
}

}  // namespace
}  // namespace layerbench::loadgen
