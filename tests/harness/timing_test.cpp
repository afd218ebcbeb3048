// Reading a server's CPU clock, and keeping to a deadline.

#include <gmock/gmock.h>

#include "harness/system/cpu_meter.hpp"
#include "harness/system/interrupt.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

TEST(CpuMeter, CoversEveryProcessOfATreeOnceAllSleep) {
    const RunningServer server{specimen("faulty workers=2")};
    const ProcessTree tree = ProcessTree::below(server.process.supervisor());
    ASSERT_TRUE(tree.settle(30s).idle);  // The server sleeps only once it has forked both workers.
    const CpuMeter meter{tree};
    // The two clocks are read at one moment only if nothing ran in between.
    const auto read_both = [&] {
        std::pair<Duration, Duration> both;
        EXPECT_TRUE(eventually([&] {
            both = {tree.settle(30s).cpu, meter.read_when_asleep(30s).value()};
            return tree.settle(30s).cpu == both.first;
        }));
        return both;
    };
    const auto [settled_before, metered_before] = read_both();
    for (int i = 0; i < 20; ++i) ask(server.endpoint, get("/"));
    const auto [settled, metered] = read_both();
    EXPECT_GT(in_ms(metered), in_ms(metered_before));
    EXPECT_EQ(in_ms(metered - metered_before), in_ms(settled - settled_before));
}

TEST(CpuMeter, GivesNothingWhileAThreadRunsOrOnceAProcessHasEnded) {
    const RunningServer polling{specimen("costly busy-poll")};
    ask(polling.endpoint, get("/"));
    EXPECT_FALSE(CpuMeter{ProcessTree::below(polling.process.supervisor())}.read_when_asleep(20ms));

    RunningServer server{specimen("costly")};
    const CpuMeter meter{ProcessTree::below(server.process.supervisor())};
    EXPECT_TRUE(meter.read_when_asleep(30s));
    server.process.stop();
    EXPECT_FALSE(meter.read_when_asleep(20ms));
}

TEST(Deadline, UnwindsWorkThatOverrunsAndLeavesLaterWorkAlone) {
    EXPECT_FALSE(run_until(Clock::now() + 20ms, [] { pause_for(100s); }));
    EXPECT_TRUE(run_until(Clock::now() + 100s, [] { pause_for(1ms); }));
    EXPECT_FALSE(run_until(Clock::now(), [] { ADD_FAILURE() << "began after its deadline"; }));
    EXPECT_NO_THROW(pause_for(1ms));
}

}  // namespace
}  // namespace layerbench::testing
