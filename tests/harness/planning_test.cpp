#include "harness/analysis/rotations/planning.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace layerbench::testing {
namespace {

/// One that computes for this long, one request after another.
ServerFacts taking(Duration each, const std::string& name = "head") {
    return {.name = name,
            .start_time = 5ms,
            .connect_time = 20us,
            .lone_reply = each + 10us,
            .between_replies = each,
            .slow_reply = 64 * each};
}

const LoadFacts usual_load{.connections = 64, .may_poll = true};

RotationPlan plan_beside_quick(const ServerFacts& head, const LoadFacts& load = usual_load) {
    return plan_rotations({taking(10us, "base"), head}, load);
}

TEST(Planning, ASlowServerGetsSmallerVolleysDownToOneAndLongerSlices) {
    EXPECT_EQ(plan_beside_quick(taking(10us)).volley_connections, 16U);
    EXPECT_EQ(plan_beside_quick(taking(10us)).slice_ms, 20);
    EXPECT_EQ(plan_beside_quick(taking(47ms)).volley_connections, 5U);
    EXPECT_EQ(plan_beside_quick(taking(47ms)).slice_ms, 250);
    const RotationPlan slowest = plan_beside_quick(taking(3s));
    EXPECT_EQ(slowest.volley_connections, 1U);
    EXPECT_EQ(slowest.lone_requests, 0U);
    EXPECT_FALSE(slowest.primes);
}

TEST(Planning, WhatIsDearToRenewIsKeptForLonger) {
    const RotationPlan quick = plan_beside_quick(taking(10us));
    EXPECT_EQ(quick.laps_per_connection, 1U);
    ServerFacts slow_starter = taking(10us);
    slow_starter.start_time = 2s;
    EXPECT_GT(plan_beside_quick(slow_starter).laps, 4 * quick.laps);
    EXPECT_EQ(plan_beside_quick(slow_starter).laps_per_connection, 1U);
    ServerFacts with_handshakes = taking(10us);
    with_handshakes.connect_time = 3ms;
    EXPECT_GT(plan_beside_quick(with_handshakes).laps_per_connection, 1U);
    EXPECT_GT(plan_beside_quick(with_handshakes).slices_per_connection, 100U);
}

TEST(Planning, AServerThatNeededWarmingKeepsItsProcessAndItsConnectionsLonger) {
    ServerFacts compiling = taking(30us);
    compiling.warming_time = 400ms;
    const RotationPlan plan = plan_beside_quick(compiling, {.connections = 64, .warmup_requests = 9000});
    EXPECT_GT(plan.laps, 8 * plan_beside_quick(taking(30us)).laps);
    EXPECT_EQ(plan.laps_per_connection, plan.laps);
}

TEST(Planning, ControlsKeepTheirVolleysBesideASlowSubject) {
    const RotationPlan plan =
        plan_rotations({taking(8us, "echo"), taking(10us, "beast"), taking(20ms, "app")}, usual_load);
    EXPECT_EQ(plan.runs.at("app"), 1U);
    EXPECT_EQ(plan.runs.at("echo"), plan.runs.at("beast"));
    EXPECT_GT(plan.runs.at("echo"), 100U);
}

TEST(Planning, ServersThatWantTheSamePortTakeTurns) {
    ServerFacts base = taking(10us, "base");
    ServerFacts head = taking(10us);
    base.ports = {9000};
    head.ports = {9001};
    head.is_exclusive = true;
    EXPECT_FALSE(plan_rotations({base, head}, usual_load).alone);
    head.ports.push_back(9000);
    EXPECT_TRUE(plan_rotations({base, head}, usual_load).alone);
}

RC_GTEST_PROP(Planning, TwoSidesAlwaysGetTheSameRequestsOnConnectionsThatExist,
              (std::uint32_t base_ns, std::uint32_t head_ns, std::uint8_t connections)) {
    const LoadFacts load{.connections = connections + 1U};
    const RotationPlan plan =
        plan_rotations({taking(Duration{base_ns}, "base"), taking(Duration{head_ns})}, load);
    RC_ASSERT(plan.runs.at("base") == plan.runs.at("head"));
    RC_ASSERT(plan.volley_connections >= 1U && plan.volley_connections <= load.connections);
    RC_ASSERT(plan.laps >= plan.laps_per_connection && plan.laps_per_connection >= 1U);
}

TEST(Planning, FewerConnectionsLeaveRoom) {
    EXPECT_EQ(connections_for(0), 1U);
    EXPECT_EQ(connections_for(8), 4U);
    EXPECT_EQ(connections_for(21), 16U);
}

TEST(Planning, WarmsUpPastADriftAndNotForAHostThatChangesSpeed) {
    const auto warm = [](const std::vector<std::pair<double, double>>& costs) {
        std::vector<Stage> stages;
        stages.reserve(costs.size());
        for (const auto& [base, head] : costs)
            stages.push_back({0, {{base, base, base}, {head * 0.998, head, head * 1.002}}});
        return first_warm_stage(stages);
    };
    EXPECT_EQ(warm({{1, 1.2}, {1, 1.2}, {1, 1.2}, {1, 1.2}}), 0U);
    EXPECT_EQ(warm({{1, 1.18}, {1, 1.18}, {1, 1}, {1, 1}}), 2U);
    EXPECT_EQ(warm({{1, 1.18}, {1, 1.18}, {1, 1.18}, {1, 1}}), 3U);
    EXPECT_EQ(warm({{1, 1}, {1, 1.18}, {1, 1}, {1, 1}}), 0U);
    EXPECT_EQ(warm({{1.7, 1.7}, {1.7, 1.7}, {1, 1}, {1, 1}}), 0U);
    EXPECT_EQ(warm({{5, 5}, {2, 2}, {1.1, 1.1}, {1, 1}}), 2U);
}

}  // namespace
}  // namespace layerbench::testing
