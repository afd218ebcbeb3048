// Images as the subject, and the project's own compose file, on a real engine.

#include <fmt/format.h>

#include <csignal>

#include "harness/output/json.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/procfs.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Containers : public ::testing::Test {
protected:
    void SetUp() override {
        const Outcome engine = workspace.shell("docker ps");
        if (engine.exit != 0) GTEST_SKIP() << "there is no Docker engine: " << engine.err;
        if (::geteuid() != 0) GTEST_SKIP() << "only root may look into a container";
        workspace.environment["TAG"] = tag;
    }

    void TearDown() override {
        if (IsSkipped()) return;
        EXPECT_EQ(left(), "");
        workspace.must(
            R"(for image in $(docker images --format '{{.Repository}}:{{.Tag}}' $TAG); do docker rmi -f $image; done)");
    }

    /// Returns its name. `arguments` are those of tests/support/image.
    [[nodiscard]] std::string image(const std::string& version, const std::string& arguments) const {
        workspace.must(fmt::format("{} {}:{} 'LABEL {}=1' {}",
                                   shell_quote(source_file("tests/support/image").string()), tag, version,
                                   tag, arguments));
        return tag + ":" + version;
    }

    /// It listens on its own loopback alone, on the fixed port 8080, and as nobody.
    [[nodiscard]] std::string costly_image(const std::string& version, const std::string& costs) const {
        return image(
            version,
            fmt::format(
                R"('EXPOSE 8080' 'USER 65534' 'ENTRYPOINT /usr/bin/shop {} "$@"' -- /bin/sh {}=/usr/bin/shop)",
                costs, specimen("costly")));
    }

    /// The containers of this test's images.
    [[nodiscard]] std::string left() const {
        return workspace.shell("docker ps -aq --filter label=$TAG").out;
    }

    Workspace workspace;
    const std::string tag = fmt::format("layerbench-test-{}", ::getpid());
};

TEST_F(Containers, TwoImagesWithOneFixedPortArePairedAndCounted) {
    const std::string compare =
        fmt::format("compare --no-why --connections 4 --max-time 200s --base-image {} --head-image {}",
                    costly_image("1", ""), costly_image("2", "steps=200000 allocations=2 syscalls=1"));
    const Outcome timed = workspace.layerbench(compare + " --checks timing");
    EXPECT_EQ(timed.contrast(Metric::cpu_ns_per_request).verdict, Verdict::worse) << timed;
    EXPECT_EQ(problem(timed.result, ProblemCode::by_turns), "");
    const Outcome counted = workspace.layerbench(compare + " --checks counts");
    EXPECT_EQ(counted.contrast(Metric::allocations_per_request).difference, 2) << counted;
    EXPECT_EQ(counted.contrast(Metric::syscalls_per_request).difference, 1);
    EXPECT_THAT(counted.out, ::testing::AllOf(HasSubstr("image " + tag + ":2"), HasSubstr("costly.cpp:")));
}

TEST_F(Containers, WhatAStaticImageCannotGiveIsAbsentWithItsReason) {
    const std::string name =
        image("static", R"('ENTRYPOINT ["/shop"]' -- )" + specimen("costly-static") + "=/shop");
    const Outcome outcome = workspace.layerbench("count --connections 4 --image " + name);
    EXPECT_EQ(outcome.figure(Metric::syscalls_per_request).value, 3) << outcome;
    EXPECT_THAT(outcome.figure(Metric::allocations_per_request).unavailable, HasSubstr("static"));
    EXPECT_THAT(outcome.figure(Metric::instructions_per_request).unavailable, HasSubstr("container"));
}

TEST_F(Containers, AHeadThatRunsIntoItsQuotaIsWorse) {
    workspace.write("layerbench.toml",
                    "server.run_options = ['--cpus', '0.05']\nload = { connections = 1, rate = 100 }");
    const Outcome outcome = workspace.layerbench(fmt::format(
        "compare --checks stalls --no-why --age 1s --max-time 200s --base-image {} --head-image {}",
        costly_image("1", ""), costly_image("2", "cpu-us=1500")));
    EXPECT_EQ(outcome.contrast(Metric::throttled_ms_per_second).verdict, Verdict::worse) << outcome;
}

TEST_F(Containers, AComposeFileGivesEachSideItsOwnDependencies) {
    if (workspace.shell("docker compose version || docker-compose version").exit != 0)
        GTEST_SKIP() << "there is no Compose";
    const std::string name =
        image("app", fmt::format("-- /bin/sh /usr/bin/getent {}=/server",
                                 shell_quote(built_file("bin/layerbench-server").string())));
    workspace.write("real/started", "");
    workspace.must("ln -s \"$PWD/real\" data; mkfifo real/pipe");
    workspace.write("compose.yml", fmt::format(R"(services:
  shop:
    image: {0}
    command: sh -c 'getent hosts prices && test -e /seed/rows && exec /server app --port "$$OWN"'
    environment: {{OWN: "7000"}}
    ports: ["7000:7000"]
    volumes: ["seed:/seed:ro"]
    depends_on:
      prices: {{condition: service_healthy}}
      migration: {{condition: service_completed_successfully}}
  migration:
    image: {0}
    command: [sh, -c, "getent ahosts prices >/seed/rows"]
    volumes: ["seed:/seed"]
    depends_on: [prices]
  prices:
    image: {0}
    command: [sh, -c, "test -e /data/started && test ! -e /data/used && : >/data/used && exec /server beast --address 0.0.0.0 --port 9000"]
    expose: ["9000"]
    volumes: ["./data:/data"]
    healthcheck: {{test: "test -e /data/used"}}
  unrelated:
    image: absent
volumes:
  seed:
)",
                                               name));
    const Outcome outcome =
        workspace.layerbench(fmt::format("compare --checks counts --connections 4 --max-time 200s --compose "
                                         "compose.yml --service shop --base-image {0} --head-image {0}",
                                         name));
    EXPECT_EQ(outcome.exit, 0) << outcome;
    EXPECT_EQ(outcome.contrast(Metric::syscalls_per_request).difference, 0) << outcome;
    EXPECT_FALSE(fs::exists(workspace.path() / "data/used"));
    EXPECT_THAT(workspace.shell("layerbench count --compose compose.yml --service shap").err,
                HasSubstr("shop"));
}

TEST_F(Containers, NoneIsLeftWhenTheHarnessIsKilled) {
    // It never answers, so its first container is still there when the signal comes.
    const std::string command =
        "exec layerbench ladder --quick --timeout 10m --image " + costly_image("1", "sleep-us=600000000");
    for (const int signal : {SIGKILL, SIGTERM}) {
        Process harness{workspace.launch(command)};
        for (int i = 0; i < 600 && left().empty(); ++i) pause_for(20ms);
        ASSERT_NE(left(), "");
        ::kill(descendants_of(harness.supervisor()).at(0), signal);
        for (int i = 0; i < 600 && !(harness.wait(100ms) && left().empty()); ++i) pause_for(10ms);
        EXPECT_EQ(left(), "") << signal;
    }
}

TEST_F(Containers, WhatCannotRunIsNamedWithItsLastOutput) {
    const auto refusal = [&](const std::string& command) { return workspace.shell(command).err; };
    EXPECT_THAT(refusal("layerbench count --image $TAG:absent"), HasSubstr("there is no image"));
    EXPECT_THAT(refusal("DOCKER_HOST=unix://absent layerbench count --image x"),
                HasSubstr("Start the engine"));
    EXPECT_THAT(refusal(R"x(PATH=$(dirname "$(command -v layerbench)") layerbench count --image x)x"),
                HasSubstr("neither is installed"));
    workspace.must("git init -q; git commit -q --allow-empty -m 1; git commit -q --allow-empty -m 2");
    EXPECT_THAT(refusal("layerbench bisect @~.. --image " + costly_image("1", "")),
                HasSubstr("nothing builds it"));
    const std::string name = image("shell", R"('ENTRYPOINT ["/bin/sh", "-c"]' -- /bin/sh)");
    EXPECT_THAT(refusal("layerbench count" + server_option("image:" + name + " 'echo no licence; exit 7'")),
                ::testing::AllOf(HasSubstr("exited with status 7"), HasSubstr("| no licence")));
    workspace.write(
        "layerbench.toml",
        fmt::format(
            "server = {{ image = '{}', command = '\"echo waiting; read line\"', start_timeout = '1s' }}",
            name));
    EXPECT_THAT(refusal("layerbench count"),
                ::testing::AllOf(HasSubstr("opened no port"), HasSubstr("| waiting")));
}

// The image is made of this build, in place of the Dockerfile's own. `make check-compose` builds that.
TEST_F(Containers, TheProjectsComposeServicesGiveWhatTheHostDoes) {
    if (sanitized) GTEST_SKIP() << "a sanitizer's allocations cannot be counted";
    const std::string compose =
        workspace.shell("docker compose version").exit == 0 ? "docker compose" : "docker-compose";
    if (workspace.shell(compose + " version").exit != 0) GTEST_SKIP() << "there is no Compose";
    const auto built = [](const char* part) {
        return shell_quote(built_file(part).string()) + "=/usr/" + part;
    };
    const std::string name = image(
        "own",
        fmt::format("'WORKDIR /results' 'ENV PATH=/usr/bin' -- /bin/sh /usr/bin/strace /usr/bin/wrk {} {} {}",
                    built("bin"), built("lib/layerbench"), built("share/layerbench")));
    workspace.write("built.yml", fmt::format("services:\n  bench: {{image: '{0}', pull_policy: never}}\n  "
                                             "gate: {{image: '{0}', pull_policy: never}}\n",
                                             name));
    workspace.environment["RESULTS"] = workspace.path();
    const std::string run = fmt::format("{} -p $TAG -f {} -f built.yml run --rm -T ", compose,
                                        shell_quote(source_file("docker-compose.yml").string()));

    const Outcome ladder =
        workspace.shell(run + "bench --duration 1s --repeats 1 --connections 4 --generator builtin --quick");
    ASSERT_EQ(ladder.exit, 0) << ladder;
    const Outcome inside{.result = result_from_json(workspace.read("ladder.json"), "ladder.json")};
    const Outcome host = workspace.layerbench("count --connections 4");
    for (const Metric metric : {Metric::allocations_per_request, Metric::syscalls_per_request})
        EXPECT_EQ(inside.figure(metric).value.value(), host.figure(metric).value.value());

    for (const int less : {0, 1}) {
        workspace.write("budgets.toml",
                        fmt::format("[profiles.default.app]\nallocations_per_request = {}\n",
                                    *host.figure(Metric::allocations_per_request).value - less));
        const Outcome gate = workspace.shell(run + "gate --budgets budgets.toml --connections 4");
        EXPECT_EQ(gate.exit, less) << gate;
    }
}

}  // namespace
}  // namespace layerbench::testing
