// Which CPUs are chosen, and who else is found to use them, on hosts laid out as /proc and /sys would show
// them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "harness/analysis/ladder/turns.hpp"
#include "harness/system/cpu_sharing.hpp"
#include "harness/system/host.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

std::vector<int> first_cpus(int count) {
    std::vector<int> cpus(count);
    std::iota(cpus.begin(), cpus.end(), 0);
    return cpus;
}

/// `describe` gives a CPU's core and its node.
std::vector<Core> laid_out(const Workspace& root, int count,
                           const std::function<std::pair<int, int>(int)>& describe) {
    std::map<int, std::vector<int>> threads_of_core;
    for (const int cpu : first_cpus(count)) threads_of_core[describe(cpu).first].push_back(cpu);
    for (const int cpu : first_cpus(count)) {
        const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}", cpu);
        root.write(folder + "/topology/thread_siblings_list",
                   fmt::format("{}\n", fmt::join(threads_of_core[describe(cpu).first], ",")));
        root.write(fmt::format("{}/node{}", folder, describe(cpu).second), "");
    }
    return cores_of(first_cpus(count), root.path());
}

std::vector<Core> two_sockets(const Workspace& root) {
    return laid_out(root, 64, [](int cpu) { return std::pair{cpu % 32, cpu % 2}; });
}

std::vector<Core> hybrid_laptop(const Workspace& root) {
    root.write("sys/devices/cpu_atom/cpus", "4-11\n");
    return laid_out(root, 12, [](int cpu) { return std::pair{cpu < 4 ? cpu / 2 * 2 : cpu, 0}; });
}

std::vector<Core> one_core(const Workspace& root) {
    return laid_out(root, 2, [](int) { return std::pair{0, 0}; });
}

TEST(Placement, KeepsServerAndLoadOnSeparateCores) {
    const std::vector<Core> cores{{{0, 4}}, {{1, 5}}, {{2, 6}}, {{3, 7}}};
    EXPECT_EQ(place(cores, 1, 1).server, std::vector{1});
    EXPECT_EQ(place(cores, 4, 4).server, (std::vector{2, 3, 6, 7}));
    EXPECT_EQ(place(cores, 4, 4).load, (std::vector{0, 1, 4, 5}));
    EXPECT_FALSE(place({Core{{0}}, Core{{1}}}, 4, 4).overlaps());
    EXPECT_TRUE(place({Core{{3}}}, 1, 1).overlaps());
}

TEST(Placement, StaysOnOneOfTwoInterleavedSocketsOrSaysThatItCouldNot) {
    const Workspace root;
    const auto cores = two_sockets(root);
    EXPECT_EQ(place(cores, 2, 2).all(), (std::vector{0, 2, 4, 6}));
    EXPECT_EQ(flaw_in(place(cores, 8, 8), root.path()), "");
    EXPECT_THAT(flaw_in(place(cores, 12, 12), root.path()), HasSubstr("NUMA"));
}

TEST(Placement, KeepsToOneKindOfCoreOnAHybridLaptop) {
    const Workspace root;
    const auto cores = hybrid_laptop(root);
    EXPECT_EQ(place(cores, 1, 1).all(), (std::vector{0, 2}));
    EXPECT_EQ(place(cores, 2, 2).all(), (std::vector{4, 5, 6, 7}));
    EXPECT_THAT(flaw_in(place(cores, 5, 5), root.path()), HasSubstr("different speeds"));
}

TEST(Placement, SaysSoOnOneCoreWithTwoThreads) {
    const Workspace root;
    const Placement placement = place(one_core(root), 1, 1);
    EXPECT_FALSE(placement.overlaps());
    EXPECT_THAT(flaw_in(placement, root.path()), HasSubstr("share a physical core"));
}

TEST(Placement, FitsOneSideToTheOtherThatWasChosenByHand) {
    const Workspace server;
    two_sockets(server);
    EXPECT_EQ(place_beside({1, 3}, first_cpus(64), 2, server.path()), (std::vector{5, 7}));
    EXPECT_EQ(place_beside({32}, first_cpus(64), 1, server.path()), std::vector{2});
    const Workspace laptop;
    hybrid_laptop(laptop);
    EXPECT_EQ(place_beside({0}, first_cpus(12), 1, laptop.path()), std::vector{2});
    EXPECT_EQ(place_beside({8}, first_cpus(12), 1, laptop.path()), std::vector{4});
    EXPECT_EQ(place_beside({0}, {0, 1}, 1, laptop.path()), std::vector{1});
    EXPECT_EQ(place_beside({0}, {0}, 1, laptop.path()), std::vector{0});
}

TEST(Placement, KeepsDependenciesOffOurCoresWhereItCan) {
    const Workspace root;
    hybrid_laptop(root);
    EXPECT_EQ(cpus_clear_of({0, 2}, first_cpus(6), root.path()), (std::vector{4, 5}));
    EXPECT_EQ(cpus_clear_of({0, 2}, first_cpus(4), root.path()), (std::vector{1, 3}));
}

TEST(Placement, OffersIsolatedCpusAndWarnsThatThreadsDoNotSpreadOverThem) {
    const Workspace root;
    laid_out(root, 8, [](int cpu) { return std::pair{cpu, 0}; });
    root.write("sys/devices/system/cpu/isolated", "4-5,7\n");
    EXPECT_EQ(choosable_cpus({0, 1}, root.path()), (std::vector{0, 1, 4, 5, 7}));
    EXPECT_EQ(flaw_in({.server = {4}, .load = {5}}, root.path()), "");
    EXPECT_THAT(flaw_in({.server = {4, 5}, .load = {7}}, root.path()), HasSubstr("4,5, some are isolated"));
    EXPECT_TRUE(may_run_on(allowed_cpus()));
    EXPECT_FALSE(may_run_on({allowed_cpus().front(), 1023}));
}

/// One second on a laid-out host, in ticks. Each CPU is idle for whatever is not listed.
struct LaidOutSecond {
    struct Ticks {
        int busy = 1;  ///< The host's own chores.
        int soft_interrupts = 0;
        int stolen = 0;
    };

    const Workspace& root;
    int count;
    Placement placement;
    std::map<int, Ticks> ticks;
    std::vector<OwnWork> ours;
    bool interrupts_apart = false;

    void use(const std::vector<int>& cpus, int each) {
        for (const int cpu : cpus) ticks[cpu].busy += each;
    }

    void work(const std::vector<int>& cpus, int each) {
        use(cpus, each);
        ours.push_back({cpus, 10ms * each * cpus.size()});
    }

    /// After so many such seconds.
    HostLoad reading(int times) {
        std::string stat =
            fmt::format("cpu  900000 0 300000 5000000 0 {} 40000 0 0 0\n", interrupts_apart ? 6000 : 0);
        for (const int cpu : first_cpus(count)) {
            const auto [busy, soft, stolen] = ticks[cpu];
            stat += fmt::format("cpu{} {} 0 0 {} 0 0 {} {} 0 0\n", cpu, times * busy,
                                times * (100 - busy - soft - stolen), times * soft, times * stolen);
        }
        root.write("proc/stat", stat + "intr 1 2 3\n");
        HostLoad load = read_host_load(root.path());
        load.at = Clock::time_point{1s * times};
        return load;
    }

    std::string contamination() {
        const Intrusion seen = intrusion_between(reading(1), reading(2), placement,
                                                 siblings_of(placement.all(), root.path()), ours);
        return contamination_of(
            {.other_cpu_share = seen.other_share, .steal_share = seen.steal_share, .worst_cpu = seen.worst});
    }
};

TEST(Contamination, EachOfManyCpusIsJudgedAndItsSiblingToo) {
    const Workspace root;
    LaidOutSecond quiet{root, 64, place(two_sockets(root), 8, 8)};
    quiet.work(quiet.placement.server, 50);
    quiet.work(quiet.placement.load, 50);
    EXPECT_EQ(quiet.contamination(), "");
    const int reactor = quiet.placement.server.back();
    const auto with_hog = [&](int cpu, int ticks) {
        LaidOutSecond second = quiet;
        second.use({cpu}, ticks);
        return second.contamination();
    };
    EXPECT_THAT(with_hog(reactor, 49), HasSubstr("of one of our CPUs"));
    EXPECT_THAT(with_hog(quiet.placement.load.front(), 49), HasSubstr("of one of our CPUs"));
    EXPECT_THAT(with_hog(reactor + 32, 99), HasSubstr("the other thread of one of our cores"));
    EXPECT_EQ(with_hog(reactor + 32, 10), "");
    EXPECT_EQ(with_hog(1, 99), "");
    quiet.ticks[reactor].stolen = 45;
    EXPECT_THAT(quiet.contamination(), HasSubstr("stole 45% of one"));
}

TEST(Contamination, AQuietHostExcusesNothingHoweverManyCpusWeHave) {
    const Workspace root;
    LaidOutSecond second{root, 64, place(two_sockets(root), 24, 4)};
    for (const int cpu : first_cpus(64)) second.ticks[cpu].busy = 0;
    second.work(second.placement.server, 60);
    LaidOutSecond beside_sibling = second;
    beside_sibling.use({second.placement.server.front() + 32}, 40);
    EXPECT_THAT(beside_sibling.contamination(), HasSubstr("the other thread"));
    second.use({second.placement.server.front()}, 20);
    EXPECT_THAT(second.contamination(), HasSubstr("of one of our CPUs"));
}

TEST(Contamination, ADependencyElsewhereHidesNothing) {
    const Workspace root;
    for (const bool was_found : {false, true}) {
        LaidOutSecond second{root, 12, place(hybrid_laptop(root), 1, 1)};
        second.work(second.placement.server, 40);
        second.work({4, 5, 6}, 90);
        if (was_found) second.ours.back().cpus.clear();
        EXPECT_EQ(second.contamination(), "");
        LaidOutSecond beside_hog = second;
        beside_hog.use(second.placement.server, 50);
        EXPECT_THAT(beside_hog.contamination(), HasSubstr("other processes took"));
        // One that was found may also come onto our CPUs.
        beside_hog.ours.push_back({{}, 500ms});
        EXPECT_EQ(beside_hog.contamination(), "");
    }
}

TEST(Contamination, OurOwnOtherSideIsNoStrangerOnOneCoreWithTwoThreads) {
    const Workspace root;
    LaidOutSecond second{root, 2, place(one_core(root), 1, 1)};
    second.work(second.placement.server, 60);
    second.work(second.placement.load, 99);
    EXPECT_EQ(second.contamination(), "");
    second.use(second.placement.server, 20);
    EXPECT_THAT(second.contamination(), HasSubstr("20% of one of our CPUs"));
}

/// Server and generator each fill a CPU, and 24% of each is TCP in soft interrupts.
LaidOutSecond full_load_on(const Workspace& root, bool interrupts_apart) {
    LaidOutSecond second{root, 2, {.server = {1}, .load = {0}}, {{0, {76, 24}}, {1, {76, 24}}}};
    second.interrupts_apart = interrupts_apart;
    for (const int cpu : {1, 0}) second.ours.push_back({{cpu}, interrupts_apart ? 760ms : 1000ms});
    return second;
}

TEST(Interrupts, BothKindsOfKernelGiveTheSameFigures) {
    for (const bool apart : {false, true}) {
        SCOPED_TRACE(apart);
        const Workspace root;
        LaidOutSecond second = full_load_on(root, apart);
        EXPECT_EQ(second.contamination(), "");
        EXPECT_EQ(accounts_interrupts_apart(root.path()), apart);
        const OwnWork server = second.ours.front();
        EXPECT_EQ(server.cpu + interrupts_due_to(server, second.reading(1), second.reading(2), second.ours),
                  1s);

        InterruptMeter generator{{0}, root.path()};
        second.reading(1);
        generator.start();
        second.reading(2);
        EXPECT_TRUE(is_saturated(generator.with_interrupts(server.cpu), 1s, 1, 1));
        generator.start();  // A slice, in which no tick falls.
        EXPECT_TRUE(is_saturated(generator.with_interrupts(server.cpu / 100), 10ms, 1, 1));

        second.ours.front().cpu -= 200ms;
        EXPECT_THAT(second.contamination(), HasSubstr("19% of one of our CPUs"));
    }
}

TEST(Interrupts, AreSharedWithADependencyAndNeverMoreThanTheWork) {
    const Workspace root;
    LaidOutSecond second = full_load_on(root, true);
    const auto due = [&](Duration server, Duration dependency) {
        const std::vector<OwnWork> ours{{{1}, server}, {{1}, dependency}};
        return interrupts_due_to(ours.front(), second.reading(1), second.reading(2), ours);
    };
    EXPECT_EQ(due(570ms, 190ms), 180ms);
    EXPECT_EQ(due(0ms, 0ms), 0ms);
    EXPECT_LE(due(2ms, 0ms), 2ms);
    EXPECT_LE(due(1s, 0ms), 10ms);  // Its own clock already has all the time there was.
}

TEST(Interrupts, AddTheSameToEachRequestOfARotation) {
    MadeUpRun made_up{Truth{{Metric::cpu_ns_per_request, 2}}};
    made_up.as_usual().samples.interrupt_ns_per_request = 10'000;  // As much again as base's clock shows.
    const auto run = made_up.analysed().run;
    EXPECT_NEAR(value_of(run.server("base")->metrics, Metric::cpu_ns_per_request).value(), 20'000, 100);
    EXPECT_NEAR(run.contrast("head", Metric::cpu_ns_per_request).ratio().value(), 1.5, 0.01);
}

TEST(Rounds, AServerThatWasFoundIsAsBusyAsItsWorkingThreads) {
    const auto busy = [](std::vector<double> thread_cpu_ns, int cpus) {
        const double total = std::accumulate(thread_cpu_ns.begin(), thread_cpu_ns.end(), 0.0);
        ServerResult server{{.turns = {{.requests = 1,
                                        .wall_ns = 1e9,
                                        .server_cpu_ns = total,
                                        .thread_cpu_ns = std::move(thread_cpu_ns)}}}};
        std::vector<Problem> problems;
        summarize_turns(server,
                        {.load_threads = 1,
                         .repeats = 1,
                         .server_cpus = first_cpus(cpus),
                         .load_cpus = {0},
                         .server_was_found = true},
                        problems);
        return server.cpu_busy_share.value();
    };
    EXPECT_NEAR(busy({9e8, 1e7}, 64), 0.91, 1e-9);
    EXPECT_NEAR(busy({5e8, 5e8, 5e8, 5e8}, 64), 0.5, 1e-9);
    EXPECT_NEAR(busy({5e8, 5e8, 5e8, 5e8}, 2), 1, 1e-9);
}

TEST(Contamination, StealAndThrottlingAreReadUnderBothCgroupVersions) {
    const Workspace root;
    root.write("proc/stat",
               "cpu  9 9 9 9 9 9 9 9\ncpu0 1 1 1 100 20 1 1 7 0 0\ncpu1 1 1 1 500 0 1 1 9 0 0\nintr 1\n");
    root.write("proc/self/cgroup", "0::/pod/box\n");
    root.write("sys/fs/cgroup/pod/cpu.stat", "usage_usec 5\nnr_throttled 2\nthrottled_usec 3000\n");
    root.write("sys/fs/cgroup/pod/cpu.max", "150000 100000\n");
    root.write("sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
    const HostLoad load = read_host_load(root.path());
    EXPECT_EQ(load.cpus.at(0).idle, 1200ms);
    EXPECT_EQ(load.cpus.at(0).steal, 70ms);
    EXPECT_EQ(load.throttled, 3ms);
    EXPECT_EQ(cpu_quota(root.path()), 1.5);

    root.write("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/box\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/box/cpu.stat", "nr_throttled 2\nthrottled_time 4000000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "50000\n");
    root.write("sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(read_host_load(root.path()).throttled, 4ms);
    EXPECT_EQ(cpu_quota(root.path()), 0.5);

    EXPECT_THAT(contamination_of({.throttled_share = 0.3}), HasSubstr("quota"));
    EXPECT_THAT(contamination_of({.steal_share = 0.3}), HasSubstr("stole"));
    EXPECT_EQ(contamination_of({.other_cpu_share = 0.05, .steal_share = 0.05}), "");
}

}  // namespace
}  // namespace layerbench::testing
