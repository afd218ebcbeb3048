// The schedule and the protocol, with no socket and no clock.

#include "loadgen/http1.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "loadgen/schedule.hpp"

namespace layerbench::loadgen {
namespace {

const std::string small_request = "GET / HTTP/1.1\r\n\r\n";
const std::string small_reply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi";

Clock::time_point moment(int ms) {
    return Clock::time_point{} + ms * 1ms;
}

Received read_all(Protocol& protocol, std::string_view input) {
    return protocol.read(input);
}

TEST(Schedule, AtAFixedRateARequestStaysDueAtItsOwnMomentHoweverLate) {
    Schedule schedule{{.time = 1s, .requests = 3, .rate = 10, .phase = 0.5}, moment(0)};
    for (const int due : {50, 150, 250}) {
        EXPECT_EQ(schedule.next(moment(900)), moment(due));
        schedule.advance();
    }
    EXPECT_FALSE(schedule.next(moment(900)));
}

TEST(Schedule, WithoutARateARequestIsDueAtOnceUntilTimeIsUp) {
    Schedule schedule{{.time = 1s}, moment(0)};
    schedule.end_first_volley();
    EXPECT_EQ(schedule.next(moment(999)), moment(999));
    EXPECT_FALSE(schedule.next(moment(1000)));
    EXPECT_FALSE(Schedule{}.next(moment(-1)));
}

RC_GTEST_PROP(Http1, EachReplyCarriesTheTimeOfItsOwnRequest, ()) {
    const Workload workload{.scenario = Scenario::of({small_request}), .pipeline = *rc::gen::inRange(1U, 6U)};
    const User user{workload.scenario, 0};
    Http1 protocol{workload, {&user, 1}};
    int requested = 0;
    int answered = 0;
    for (const bool sends : *rc::gen::arbitrary<std::vector<bool>>()) {
        if (sends && protocol.unanswered() < workload.pipeline)
            protocol.request({.due = moment(requested++)});
        if (sends || protocol.unanswered() == 0) continue;
        const auto cut = *rc::gen::inRange<std::size_t>(0, small_reply.size());
        RC_ASSERT(read_all(protocol, small_reply.substr(0, cut)).reply == nullptr);
        RC_ASSERT(read_all(protocol, small_reply.substr(cut)).call.due == moment(answered++));
    }
    RC_ASSERT(protocol.output().size() == requested * small_request.size());
}

TEST(Http1, WhatAClosedConnectionLeftUnansweredIsSentAgainWithItsFirstTime) {
    const Workload workload{.scenario = Scenario::of({small_request}), .pipeline = 3};
    const User user{workload.scenario, 0};
    Http1 protocol{workload, {&user, 1}};
    for (const int due : {1, 2, 3}) protocol.request({.due = moment(due)});
    protocol.mark_sent(protocol.output().size());
    EXPECT_EQ(read_all(protocol, small_reply).call.due, moment(1));
    EXPECT_FALSE(protocol.read_end().fault);

    protocol.restart();
    EXPECT_EQ(protocol.output(), small_request + small_request);
    EXPECT_EQ(protocol.read_end().fault.value().kind, Fault::Kind::closed);
    EXPECT_EQ(read_all(protocol, small_reply).call.due, moment(2));
}

TEST(Http1, ARecordedReplyLeavesOutInterimOnesAndASecondIsSurplus) {
    std::vector<Fetched> unused;
    const Workload workload{.scenario = Scenario::of({small_request}), .record = &unused};
    const User user{workload.scenario, 0};
    Http1 protocol{workload, {&user, 1}};
    protocol.request({});
    const std::string bytes = "HTTP/1.1 100 Continue\r\n\r\n" + small_reply + small_reply;
    std::string_view input = bytes;
    EXPECT_EQ(protocol.read(input).raw, small_reply);
    EXPECT_EQ(protocol.read(input).fault.value().kind, Fault::Kind::surplus);
}

}  // namespace
}  // namespace layerbench::loadgen
