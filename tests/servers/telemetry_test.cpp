#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/listeners.hpp"
#include "loadgen/fetch.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/running_server.hpp"

namespace layerbench::testing {
namespace {

/// The sum over the series that start with `series`.
double scraped(const RunningServer& app, const std::string& series) {
    const std::string text = ask(app.endpoint, get("/metrics")).body;
    double sum = 0;
    for (const std::string_view line : split(text, "\n")) {
        if (line.starts_with(series)) sum += std::stod(std::string{line.substr(line.rfind(' '))});
    }
    return sum;
}

TEST(Telemetry, APlantedStallAndAContendedLockShowUp) {
    const RunningServer app{
        bundled("app --threads 2 --topology shared --track all --sample-ms 20 --test-routes")};
    EXPECT_TRUE(eventually([&] {
        RawClient first{app.endpoint};
        first.send(get("/hold/50"));
        ask(app.endpoint, get("/hold/50"));
        first.reply();
        return scraped(app, "probe_lock_wait_seconds_sum{name=\"hold\"}") > 0.02;
    }));

    const RunningServer single{bundled("app --track stalls --sample-ms 20 --test-routes")};
    ask(single.endpoint, get("/stall/50"));
    EXPECT_TRUE(
        eventually([&] { return scraped(single, "probe_stall_seconds_sum") >= 0.029; }));  // Less one beat.
    EXPECT_EQ(ask(RunningServer{bundled("app")}.endpoint, get("/stall/1")).status, 404);
}

TEST(Telemetry, PromtoolAcceptsItAndPrometheusScrapesIt) {
    const RunningServer app{bundled("app --threads 2 --track all --sample-ms 20 --error-rate 0.5")};
    for (int i = 0; i < 20; ++i) ask(app.endpoint, get("/json"));
    ASSERT_TRUE(eventually([&] { return scraped(app, "probe_reactor_requests_total") >= 20; }));
    const MemoryFile metrics{ask(app.endpoint, get("/metrics")).body};
    const Finished checked = run({in_shell("promtool check metrics < " + metrics.path().string())});
    EXPECT_EQ(checked.status, 0) << checked.output;

    const ScratchDir folder;
    write_file(folder.path() / "prometheus.yml",
               fmt::format("scrape_configs: [{{job_name: app, scrape_interval: 200ms, static_configs: "
                           "[{{targets: ['{}']}}]}}]",
                           app.endpoint.authority()));
    const RunningServer prometheus{
        fmt::format("cd {} && exec prometheus --config.file=prometheus.yml --storage.tsdb.path=data "
                    "--web.listen-address=127.0.0.1:$PORT",
                    shell_quote(folder.path().string()))};
    const std::string expected = fmt::format(",\"{}\"]", scraped(app, "probe_causes_total"));
    EXPECT_NE(expected, ",\"0\"]");
    EXPECT_TRUE(eventually([&] {
        pause_for(100ms);
        return ask(prometheus.endpoint, get("/api/v1/query?query=sum(probe_causes_total)"))
                   .body.find(expected) != std::string::npos;
    }));
}

}  // namespace
}  // namespace layerbench::testing
