// Servers that do not do the work.

#include <gmock/gmock.h>

#include "harness/system/listeners.hpp"
#include "tests/support/running_server.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

Problem first_failure(const std::string& command, const std::function<void(Profile&)>& adjust = {}) {
    return invalidity_of([&] { Trial{command, adjust}.examine(); }).value();
}

void impatient(Profile& profile) {
    profile.load.connections = 16;
    profile.load.timeout = 1s;
}

struct PlantedFault {
    std::string name;
    std::string arguments;
    ProblemCode code;
};

class FaultInATurn : public ::testing::TestWithParam<std::tuple<PlantedFault, GeneratorKind>> {};

TEST_P(FaultInATurn, MakesTheRunInvalidThoughTheFirstCheckPassed) {
    const PlantedFault& fault = std::get<0>(GetParam());
    const auto crowded = [](Profile& profile) {
        profile.load.connections = 16;
        profile.load.generator = std::get<1>(GetParam());
    };
    // A short timeout takes a stall of the host for the server's, so it is kept for waits that must run out.
    Trial healthy{specimen("faulty"), crowded};
    Trial trial{specimen("faulty"), [&](Profile& profile) {
                    crowded(profile);
                    if (fault.code == ProblemCode::unanswered) impatient(profile);
                }};
    trial.subject = healthy.examine().subject;
    trial.conditions = healthy.conditions;
    trial.subject.spec.command += " " + fault.arguments;
    const Problem problem = invalidity_of([&] { trial.turn(); }).value();
    EXPECT_EQ(name_of(problem.code), name_of(fault.code)) << problem.message;
}

INSTANTIATE_TEST_SUITE_P(
    EitherGenerator, FaultInATurn,
    ::testing::Combine(
        ::testing::Values(PlantedFault{"QuickErrors", "errors-after=20", ProblemCode::wrong_status},
                          PlantedFault{"OtherBody", "change-after=20", ProblemCode::wrong_body},
                          PlantedFault{"ShorterBody", "change-after=20 changed=h", ProblemCode::wrong_body},
                          PlantedFault{"TwoReplies", "double-after=20", ProblemCode::surplus_replies},
                          PlantedFault{"Hang", "hang-after=20", ProblemCode::unanswered},
                          PlantedFault{"FourOfSixteen", "pool=4", ProblemCode::unanswered},
                          PlantedFault{"Crash", "crash-after=20", ProblemCode::server_exited}),
        ::testing::Values(GeneratorKind::wrk, GeneratorKind::builtin)),
    [](const auto& each) {
        return std::get<0>(each.param).name + "_" + std::string{name_of(std::get<1>(each.param))};
    });

TEST(Validity, OnlyAServerThatDiesAtItsStartIsToBeRunByHand) {
    EXPECT_THAT(first_failure("exit 7").message, HasSubstr("by hand to see why: exit 7"));
    EXPECT_THAT(
        first_failure(specimen("faulty crash-after=20")).message,
        ::testing::AllOf(HasSubstr("under load, after it had started well"), Not(HasSubstr("by hand"))));
}

TEST(Validity, ARedirectIsNotWork) {
    EXPECT_THAT(first_failure(specimen("faulty status=302")).message,
                HasSubstr("status 302, not 2xx (GET /). It redirects to /elsewhere"));
}

TEST(Validity, ExpectationsAreEnforcedAndMayBeAnErrorStatus) {
    EXPECT_EQ(first_failure(specimen("faulty"), [](Profile& p) { p.expect.body_contains = "id"; }).code,
              ProblemCode::wrong_body);
    EXPECT_EQ(first_failure(specimen("faulty"), [](Profile& p) { p.expect.status = 201; }).code,
              ProblemCode::wrong_status);
    EXPECT_GT(Trial(specimen("faulty status=404"), [](Profile& p) { p.expect.status = 404; })
                  .examine()
                  .turn()
                  .requests,
              0);
}

TEST(Validity, ASmallPoolIsToldHowManyItServed) {
    EXPECT_THAT(first_failure(specimen("faulty pool=4"), impatient).message,
                ::testing::AllOf(HasSubstr("served 4 of 16 connections"), HasSubstr("--connections 4")));
}

TEST(Validity, APoolThatTakesWaitingConnectionsOnlyAsIdleOnesTimeOutIsNamedToo) {
    const Problem problem = first_failure(specimen("faulty pool=5 close-every=500 idle-s=8"),
                                          [](Profile& p) { p.load.connections = 8; });
    EXPECT_THAT(problem.message,
                ::testing::AllOf(HasSubstr("while it held idle ones"), HasSubstr("--connections 5")));
}

TEST(Validity, RunningOutOfDescriptorsIsNamed) {
    EXPECT_THAT(first_failure(specimen("faulty descriptors=12"), impatient).message,
                HasSubstr("out of descriptors"));
}

TEST(Validity, ABindErrorShowsItsStatusAndOutput) {
    const RunningServer squatter{specimen("faulty")};
    const Problem problem = first_failure(specimen("faulty port=" + std::to_string(squatter.endpoint.port)));
    EXPECT_THAT(problem.message, HasSubstr("exited with status 1"));
    EXPECT_THAT(problem.output, HasSubstr("Address already in use"));
}

TEST(Validity, AServerOnAnotherPortIsFound) {
    const std::string port = std::to_string(free_port());
    EXPECT_THAT(first_failure(specimen("faulty port=" + port)).message,
                HasSubstr("listens on port " + port + ", not on"));
}

TEST(Validity, ARefusedTlsHandshakeIsNamed) {
    EXPECT_EQ(first_failure(specimen("faulty tls")).code, ProblemCode::tls);
}

TEST(Validity, AServerThatIsNotOurDescendantIsRefused) {
    // As with `docker run`: the command only asks somebody else to start the server.
    const Workspace workspace;
    workspace.must("mkfifo port");
    const Process engine{workspace.launch("PORT=$(cat port) exec " + specimen("faulty"))};
    const Problem problem =
        first_failure("echo {port} >" + shell_quote((workspace.path() / "port").string()) + "; sleep 60");
    EXPECT_EQ(problem.code, ProblemCode::foreign_listener);
    EXPECT_THAT(problem.message, HasSubstr("--image"));
}

TEST(Validity, AnOlderCopyOnThePortIsRefusedAndLeftAlone) {
    const RunningServer older{specimen("faulty reuseport")};
    const Problem problem = first_failure(specimen("faulty reuseport"),
                                          [&](Profile& p) { p.server->port = older.endpoint.port; });
    EXPECT_EQ(problem.code, ProblemCode::foreign_listener);
    EXPECT_EQ(ask(older.endpoint, get("/")).status, 200);
}

TEST(Validity, ACrashOnAnyLaunchIsNeverRetriedAway) {
    for (const char* launch : {"2", "4"}) {  // Under the shim, and in a pair.
        const Workspace workspace;
        const Outcome outcome = workspace.layerbench(
            "ladder" + server_option(specimen("faulty launches=count crash-on-launch=") + launch) +
            "--duration 10ms");
        EXPECT_EQ(outcome.exit, 3) << outcome;
        EXPECT_FALSE(outcome.result.valid);
        EXPECT_THAT(problem(outcome.result, ProblemCode::server_exited), HasSubstr("signal 6"));
        EXPECT_THAT(outcome.err, HasSubstr("| the specimen is crashing"));
        EXPECT_EQ(outcome.out, "");
    }
}

}  // namespace
}  // namespace layerbench::testing
