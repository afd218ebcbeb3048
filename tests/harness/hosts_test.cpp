// The limits of hosts that are unlike this one, laid out as /proc and /sys would show them.

#include <fmt/format.h>

#include "harness/system/footprint.hpp"
#include "harness/system/host.hpp"
#include "harness/system/quota_pacer.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

TEST(OpenFiles, AreRaisedToPlentyAndLoweredFromABillion) {
    EXPECT_EQ(fitting_descriptor_limit(1024, 4096), 4096U);
    EXPECT_EQ(fitting_descriptor_limit(1024, 1'073'741'816), 65'536U);
    EXPECT_EQ(fitting_descriptor_limit(1'073'741'816, 1'073'741'816), 1'048'576U);
}

TEST(QuotaPacer, RestsSoThatBurstsFitTheQuotaAndSeesThoseThatDidNot) {
    const Workspace root;
    root.write("proc/self/cgroup", "0::/box\n");
    const auto rest_under = [&](const std::string& quota, Duration burst) {
        root.write("sys/fs/cgroup/box/cpu.max", quota + " 100000\n");
        return in_ms(QuotaPacer{2, root.path()}.rest_after(burst));
    };
    EXPECT_EQ(rest_under("max", 20ms), 0);
    EXPECT_EQ(rest_under("200000", 20ms), 0);
    EXPECT_NEAR(rest_under("100000", 20ms), 40, 1e-3);
    EXPECT_EQ(rest_under("100000", 5s), 100);
    EXPECT_NEAR(in_ms(QuotaPacer{2, root.path()}.fitted(250ms)), 33.3, 0.1);
    EXPECT_EQ(QuotaPacer(1, root.path()).fitted(250ms), 250ms);

    root.write("sys/fs/cgroup/box/cpu.stat", "throttled_usec 3000\n");
    QuotaPacer pacer{2, root.path()};
    pacer.begin_burst();
    EXPECT_FALSE(pacer.has_throttled_burst());
    root.write("sys/fs/cgroup/box/cpu.stat", "throttled_usec 9000\n");
    EXPECT_TRUE(pacer.has_throttled_burst());
    pacer.begin_burst();
    EXPECT_FALSE(pacer.has_throttled_burst());
}

TEST(Footprint, HasPrivateHugePagesAndSharedOnesOnce) {
    const Workspace root;
    const Process first{{{"sleep", "60"}}};
    const Process second{{{"sleep", "60"}}};
    // Those that the supervisors may yet start are not laid out, and so count for nothing.
    for (const pid_t process : {first.supervisor(), second.supervisor()}) {
        root.write(
            fmt::format("proc/{}/smaps_rollup", process),
            "[rollup]\nPss: 100 kB\nShared_Hugetlb: 4096 kB\nPrivate_Hugetlb: 2048 kB\nSwapPss: 8 kB\n");
        root.write(fmt::format("proc/{}/status", process), "Name: x\nVmHWM: 110 kB\nVmRSS: 100 kB\n");
    }
    const Footprint sum =
        read_footprint(ProcessTree::around({first.supervisor(), second.supervisor()}), root.path()).value();
    EXPECT_EQ(sum.resident_bytes, 1024 * (2 * (100 + 8 + 2048) + 4096));
    EXPECT_EQ(sum.peak_resident_bytes, sum.resident_bytes + 1024 * 2 * 10);
}

TEST(BuildJobs, AreNoMoreThanTheTightestCpuQuotaAllows) {
    const Workspace root;
    root.write("bin/nproc", "#!/bin/sh\necho 64\n");
    const auto jobs = [&] {
        return root
            .shell("chmod +x bin/*; PATH=$PWD/bin:$PATH LAYERBENCH_SYSTEM_ROOT=$PWD " +
                   shell_quote(source_file("scripts/build-jobs").string()))
            .out;
    };
    EXPECT_EQ(jobs(), "64\n");
    root.write("proc/self/cgroup", "0::/pod/box\n");
    root.write("sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
    EXPECT_EQ(jobs(), "64\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    EXPECT_EQ(jobs(), "3\n");
    // A container may see its own group at the top, under a name that only the host has.
    root.write("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/1\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    EXPECT_EQ(jobs(), "64\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    EXPECT_EQ(jobs(), "1\n");
}

TEST(UnsignedChar, AsOnArmCompilesWithoutAWarningWhereTextIsEscaped) {
    const Outcome outcome = Workspace{}.shell("cd " + shell_quote(source_file("").string()) +
                                              "; c++ -std=c++20 -funsigned-char -Wall -Wextra -Werror "
                                              "-fsyntax-only -I. harness/model/escaping.cpp");
    EXPECT_EQ(outcome.exit, 0) << outcome;
}

}  // namespace
}  // namespace layerbench::testing
