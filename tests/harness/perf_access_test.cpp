// What is asked of perf on hosts that allow less than this one.

#include "harness/measure/profile/perf_access.hpp"

#include <fmt/format.h>

#include "harness/measure/profile/perf.hpp"
#include "harness/measure/profile/stacks.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

TEST(PerfAccess, NoRateIsAboveTheKernelsLimit) {
    const Workspace root;
    root.write("proc/sys/kernel/perf_event_max_sample_rate", "1000\n");
    const PerfSetup setup{.event = "cycles", .rate_limit = perf_rate_limit(root.path())};
    EXPECT_THAT(cpu_events(setup, 1),
                ::testing::IsSupersetOf({HasSubstr("deep,freq=499/"), HasSubstr("flat,freq=999,")}));
    EXPECT_THAT(stack_events(setup, 1), ::testing::Contains(HasSubstr("deep,freq=999/")));
}

TEST(PerfAccess, AUserWhoMayNotSampleTheKernelAsksForNoneOfItsFrames) {
    for (const auto events : {cpu_events, stack_events}) {
        EXPECT_THAT(events({.event = "cpu-clock:u"}, 1), ::testing::Contains("--user-callchains"));
        EXPECT_THAT(events({.event = "cpu-clock", .sees_kernel = true}, 1),
                    Not(::testing::Contains("--user-callchains")));
    }
}

TEST(PerfAccess, TwoRecordingsFitInLockedMemoryOnAnyNumberOfCpus) {
    const Workspace root;
    const auto buffer_kib = [&](int cpus, long limit_kib) {
        root.write("sys/devices/system/cpu/online", fmt::format("0-{}\n", cpus - 1));
        root.write("proc/self/limits",
                   fmt::format("Max locked memory         {0}    {0}   bytes\n", limit_kib * 1024));
        return perf_buffer_kib(512, root.path());
    };
    for (const long limit_kib : {64, 8192}) {
        for (const int cpus : {1, 2, 15, 16, 64, 384}) {
            const unsigned kib = buffer_kib(cpus, limit_kib);
            EXPECT_LE(2L * cpus * (kib + 4), 516L * cpus + limit_kib) << cpus;
            EXPECT_GE(kib, 128U);
        }
    }
    EXPECT_EQ(buffer_kib(15, 8192), 512U);
    root.write("proc/self/status", "CapEff:\t00000000a80425fb\n");  // Root in Docker.
    EXPECT_EQ(buffer_kib(16, 8192), 256U);
    root.write("proc/self/status", "CapEff:\t000001ffffffffff\n");
    EXPECT_EQ(buffer_kib(16, 8192), 512U);
    root.write("proc/self/uid_map", "0 1000 1\n");
    EXPECT_EQ(buffer_kib(16, 8192), 256U);
}

TEST(PerfAccess, TheAdviceFitsTheSystem) {
    const Workspace root;
    root.write("etc/os-release", "VERSION_ID=\"13\"\nID=debian\n");
    root.write("proc/sys/kernel/perf_event_paranoid", "2\n");
    EXPECT_EQ(perf_package(root.path()), "linux-perf");
    EXPECT_THAT(perf_remedy(root.path()), HasSubstr("--cap-add PERFMON"));
    root.write("etc/os-release", "VERSION_ID=\"24.04\"\nID_LIKE=debian\nID=ubuntu\n");
    root.write("proc/sys/kernel/perf_event_paranoid", "4\n");
    EXPECT_EQ(perf_package(root.path()), "linux-tools-$(uname -r)");
    EXPECT_THAT(perf_remedy(root.path()), HasSubstr("PERFMON is not enough"));
}

TEST(PerfAccess, OldAndNewVersionsGiveTheSameFrame) {
    SampledStack frames;
    add_frame("\t            109c main (/srv/a+b (deleted))", frames);
    add_frame("\t    5618a000709c main (/srv/a+b (deleted)+0x109c)", frames);
    const SampledFrame expected{.function = "main", .module = "/srv/a+b", .offset = 0x109c};
    EXPECT_EQ(frames, (SampledStack{expected, expected}));
}

}  // namespace
}  // namespace layerbench::testing
