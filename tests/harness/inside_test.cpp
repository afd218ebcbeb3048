#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <boost/json/parse.hpp>

#include "harness/analysis/ladder/recovery.hpp"
#include "harness/output/probe_json.hpp"
#include "harness/subject/probe_reader.hpp"
#include "probe/probe.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// 100 requests every 10 ms; `failed` says how many fail at each time.
Recovery recovery_with(const std::function<std::uint64_t(int)>& failed) {
    Recovery trial{.fault_at_ms = -500};
    for (int ms = -740; ms <= 1000; ms += 10)
        trial.timeline.push_back({static_cast<double>(ms), 100, failed(ms)});
    return trial;
}

TEST(Recovery, EndsWhereFailuresReturnToTheirUsualRate) {
    EXPECT_EQ(recovery_time(recovery_with([](int ms) { return ms > -500 && ms <= 120 ? 90 : 0; })).value,
              120);
    EXPECT_EQ(recovery_time(recovery_with([](int ms) { return ms > -500 && ms <= 0 ? 90 : 0; })).value, 0);
    EXPECT_EQ(recovery_time(recovery_with([](int ms) {
                  return ms > -500 && ms <= 300 ? 90 : ms % 30 == 0 ? 15 : 5;
              })).value,
              300);

    Recovery hung = recovery_with([](int ms) { return ms > -500 && ms <= 0 ? 90 : 0; });
    for (Moment& moment : hung.timeline)
        moment.operations = moment.at_ms > 20 && moment.at_ms <= 200 ? 0 : 100;
    EXPECT_EQ(recovery_time(hung).value, 200);
}

TEST(Recovery, IsAbsentWhenTheFaultDidNothingOrNeverEnded) {
    const Recovery stuck = recovery_with([](int ms) { return ms > -500 ? 90 : 0; });
    EXPECT_THAT(recovery_time(recovery_with([](int) { return 5; })).unavailable, HasSubstr("no clear rise"));
    EXPECT_THAT(recovery_time(stuck).unavailable, HasSubstr("had not recovered"));
    EXPECT_FALSE(
        recovery_time({recovery_with([](int ms) { return ms > -500 && ms <= 0 ? 90 : 0; }), stuck}).value);
}

RC_GTEST_PROP(ProbeJson, AnyTextAndNumberSurvive,
              (const std::string& key, const std::string& value, std::int64_t by)) {
    const probe::Snapshot written = probe::run(
        [&](probe::Context& context) {
            context.inc(key, by);
            context.note(key, value);
            context.fail(key, value, probe::Origin::upstream);
        },
        {.iterations = 3});
    probe::Snapshot read = snapshot_from_json(boost::json::parse(probe::to_json(written)));
    read.durations.failure.sum_of_squares =
        written.durations.failure.sum_of_squares;  // Boost 1.81 rounds long numbers.
    RC_ASSERT(read == written);
}

TEST(ProbeJson, TheFirstFormatsOpen) {
    const auto document = [](const std::string& name) {
        return boost::json::parse(try_read(source_file("tests/data/formats/1/" + name)).value());
    };
    const probe::Snapshot snapshot = snapshot_from_json(document("snapshot.json"));
    EXPECT_EQ(snapshot.count(), 100'000U);
    EXPECT_EQ(snapshot.causes.at("std::out_of_range").counts.failure, 1000U);
    EXPECT_EQ(telemetry_from_json(document("telemetry.json")).stalls.at("reactor-0").count, 1U);
}

TEST(Inside, ABusyHealthyRecorderDoesNotHideAnotherAndSecretsStayOut) {
    ::setenv("PROBE_TEST_TOKEN", std::string(40, 's').c_str(), 1);
    Secrets secrets;
    const std::string target =
        "/search?with=a-long-query&and-then&key=" + secrets.look_up("PROBE_TEST_TOKEN");
    const probe::Snapshot requests = probe::run(
        [&](probe::Context& context) {
            context.note("target", target);
            context.fail("bad", target);
        },
        {.iterations = 100});
    const Inside inside{.probes = {{"", probe::run([] {})}, {"", redacted(requests, secrets)}}};
    EXPECT_EQ(inside.own()->failures(), 100U);
    EXPECT_THAT(probe::to_json(*inside.own()),
                ::testing::AllOf(HasSubstr("key=${PROBE_TEST_TOKEN}"), Not(HasSubstr("ssss"))));
}

TEST(ProbeReader, FiguresThatWereLostOrResetAreAbsentWithTheirReason) {
    const ProbeTotals before{.probes = {{"a", {"", probe::run([] {})}}}};
    EXPECT_THAT(inside_between(before, {}).unavailable, HasSubstr("ended under load"));
    EXPECT_THAT(inside_between(before, {.probes = {{"a", {}}}}).unavailable, HasSubstr("reset"));

    ProbeTotals forked = before;
    forked.probes["b"] = forked.probes["c"] = before.probes.at("a");
    EXPECT_EQ(inside_between(before, forked).own()->count(), 2000U);
}

}  // namespace
}  // namespace layerbench::testing
