#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <layerbench/probe/beast.hpp>

namespace layerbench::probe {
namespace {

const std::string caller = "00-0123456789abcdef0123456789abcdef-00000000000000ab-01";

TEST(Trace, ContinuesAValidParentUnderANewSpan) {
    for (const std::string& header : {caller, " " + caller + "\t", "07" + caller.substr(2) + "-more"}) {
        Trace trace;
        ASSERT_TRUE(trace.receive(header)) << header;
        EXPECT_THAT(trace.traceparent(), ::testing::MatchesRegex(caller.substr(0, 36) + "[0-9a-f]{16}-01"));
        EXPECT_NE(trace.traceparent(), caller);
    }
    EXPECT_NE(Trace{}.id(), Trace{}.id());
}

TEST(Trace, StartsSampledAndKeepsACallersChoice) {
    EXPECT_THAT(Trace{}.traceparent(), ::testing::EndsWith("-01"));
    Trace unsampled;
    unsampled.receive(caller.substr(0, 53) + "00");
    EXPECT_THAT(unsampled.traceparent(), ::testing::EndsWith("-00"));
}

TEST(Trace, PassesOnTheStateOfTheTraceThatItContinues) {
    Trace trace;
    trace.receive_state("orphan=1");
    trace.receive(caller);
    trace.receive_state("a=1 , ,b@c=x y,bad=\r\n1");
    trace.receive_state("d=2");
    EXPECT_EQ(trace.tracestate(), "a=1,b@c=x y,d=2");
    for (int i = 0; i < 40; ++i) trace.receive_state("k" + std::to_string(i) + "=v");
    EXPECT_EQ(std::ranges::count(trace.tracestate(), '='), 32);
}

TEST(Trace, IgnoresAnInvalidParent) {
    const auto with = [](std::size_t at, const std::string& text) {
        return std::string{caller}.replace(at, text.size(), text);
    };
    for (const std::string& header :
         {with(0, "ff"), with(3, std::string(32, '0')), with(36, std::string(16, '0')), with(13, "A"),
          with(53, "0g"), with(35, "_"), caller + "-more", caller.substr(1), with(0, "01") + "x"}) {
        Trace trace;
        EXPECT_FALSE(trace.receive(header)) << header;
        EXPECT_TRUE(Trace{}.receive(trace.traceparent()));
    }
}

RC_GTEST_PROP(Baggage, AnyValueCrossesAsText, (const std::string& value)) {
    Baggage sent;
    RC_ASSERT(sent.set("k", "replaced") && sent.set("k", value));
    RC_ASSERT(sent.header().find_first_of("\r\n ,;\"\\") == std::string::npos);
    Baggage received;
    received.receive(sent.header());
    RC_ASSERT(received.get("k") == value);
}

TEST(Baggage, PassesMembersOnWholeOrCountsThem) {
    Baggage baggage;
    baggage.receive("a = x=1 ;secret; ttl=5, bad key=1, novalue, b=%4, c=\r\n, big=" +
                    std::string(9000, 'x'));
    EXPECT_EQ(baggage.header(), "a = x=1 ;secret; ttl=5,b=%4");
    EXPECT_EQ(baggage.get("a"), "x=1");
    EXPECT_EQ(baggage.get("b"), "%4");
    EXPECT_EQ(baggage.dropped(), 4U);
    for (int i = 0; i < 70; ++i) baggage.set("k" + std::to_string(i), "v");
    EXPECT_EQ(baggage.dropped(), 12U);
}

RC_GTEST_PROP(ServerTiming, AnyReportCrosses, (const std::string& cause, std::uint32_t ns)) {
    Report report{Outcome::fallback, cause, std::chrono::nanoseconds{ns}};
    const std::string header = to_server_timing(report);
    for (char& c : report.cause) c = c >= ' ' && c < 0x7F ? c : '?';
    RC_ASSERT(parse_server_timing("db;desc=\"probe;desc=success, \\\"\";dur=3, " + header) == report);
}

RC_GTEST_PROP(ServerTiming, OtherTextIsNoReport, (const std::string& header)) {
    RC_ASSERT(!parse_server_timing(header));
}

TEST(ServerTiming, TakesTheFirstOfDuplicatesAndNoImpossibleDuration) {
    EXPECT_EQ(
        parse_server_timing("probe ; DESC = \"failure\" ; desc=success; x; dur=1.5, probe;desc=success"),
        (Report{Outcome::failure, "", std::chrono::microseconds{1500}}));
    for (const std::string duration : {"-1", "nan", "1e99", "1x", ""}) {
        EXPECT_EQ(parse_server_timing("probe;desc=success;dur=" + duration), Report{});
    }
}

TEST(Beast, CarriesTheTraceOutAndTheOutcomeBack) {
    Recorder recorder;
    Context front{recorder};
    front.trace().baggage.set("tenant", "a b");
    boost::beast::http::fields request;
    write_request(front, request);

    Context back{recorder};
    read_request(back, request);
    EXPECT_EQ(back.trace().id(), front.trace().id());
    EXPECT_EQ(back.trace().baggage.get("tenant"), "a b");
    back.fall_back("stale");
    boost::beast::http::fields response;
    response.insert("Server-Timing", "db;dur=1");
    write_response(back, response);

    EXPECT_TRUE(read_response(front, response).value().duration);
    front.finish();
    const Snapshot snapshot = recorder.snapshot();
    EXPECT_EQ(snapshot.causes.at("stale").counts.fallback, 1U);
    EXPECT_EQ(snapshot.from_upstream.fallback, 1U);
}

}  // namespace
}  // namespace layerbench::probe
