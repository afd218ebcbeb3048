#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <rapidcheck/gtest.h>
#include <sys/un.h>
#include <unistd.h>

#include <cmath>
#include <layerbench/probe/export/dogstatsd.hpp>
#include <layerbench/probe/export/logger.hpp>
#include <layerbench/probe/export/prometheus.hpp>
#include <layerbench/probe/probe.hpp>

namespace layerbench::probe {
namespace {

/// A real socket, as a collector would open.
class Collector {
public:
    explicit Collector(int family) : socket_{::socket(family, SOCK_DGRAM, 0)} {
        sockaddr_in udp{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        sockaddr_un local{.sun_family = AF_UNIX};
        path_.copy(local.sun_path, sizeof local.sun_path - 1);
        socklen_t size = family == AF_INET ? sizeof udp : sizeof local;
        auto* bound =
            family == AF_INET ? reinterpret_cast<sockaddr*>(&udp) : reinterpret_cast<sockaddr*>(&local);
        EXPECT_EQ(::bind(socket_, bound, size), 0);
        ::getsockname(socket_, bound, &size);
        address = family == AF_INET ? "127.0.0.1:" + std::to_string(ntohs(udp.sin_port)) : "unix://" + path_;
    }
    ~Collector() {
        ::close(socket_);
        ::unlink(path_.c_str());
    }

    [[nodiscard]] std::string datagram(int patience_ms = 30'000) const {
        pollfd wanted{socket_, POLLIN, 0};
        if (::poll(&wanted, 1, patience_ms) != 1) return {};
        std::string bytes(65'536, '\0');
        bytes.resize(::recv(socket_, bytes.data(), bytes.size(), 0));
        return bytes;
    }

    std::string address;

private:
    int socket_;
    std::string path_ = "/tmp/layerbench-collector-" + std::to_string(::getpid());
};

Durations one_of(std::chrono::nanoseconds time) {
    DurationTally tally;
    tally.add(time);
    return tally.durations();
}

Metrics many_levels(int count) {
    Metrics metrics;
    for (int i = 0; i < count; ++i)
        metrics.push_back({"level", "", {{"n", std::to_string(i)}}, Series::Level{1}});
    return metrics;
}

TEST(DogStatsd, SendsChangesOverBothTransports) {
    for (const int family : {AF_INET, AF_UNIX}) {
        const Collector collector{family};
        DogStatsd statsd{collector.address, {.tags = {{"env", "Test"}}}};
        const auto metrics = [](double count) {
            return Metrics{{"calls", "", {{"route", "/a,b|c\n:"}}, Series::Count{count}},
                           {"broken", "", {}, Series::Level{NAN}},
                           {"wait", "", {}, one_of(std::chrono::milliseconds{250})}};
        };
        statsd.send(metrics(5));
        EXPECT_EQ(collector.datagram(),
                  "probe.calls:5|c|#env:test,route:/"
                  "a_b_c__\nprobe.wait.count:1|c|#env:test\nprobe.wait.p50:0.25|g|#env:test\n"
                  "probe.wait.p99:0.25|g|#env:test\nprobe.wait.max:0.25|g|#env:test\n");
        statsd.send(metrics(7));
        EXPECT_EQ(collector.datagram(), "probe.calls:2|c|#env:test,route:/a_b_c__\n");
        EXPECT_EQ(std::pair(statsd.sent(), statsd.dropped()), std::pair(6UL, 2UL));
    }
    for (const char* bad : {"", "127.0.0.1", "127.0.0.1:99999", "unix://"})
        EXPECT_THROW(DogStatsd{bad}, std::invalid_argument);
}

RC_GTEST_PROP(DogStatsd, AnyTagStaysOneTag, (const std::string& key, const std::string& value)) {
    const Collector collector{AF_UNIX};
    DogStatsd{collector.address}.send({{"level", "", {{key, value + value + value}}, Series::Level{1}}});
    RC_ASSERT(::testing::Value(
        collector.datagram(),
        ::testing::MatchesRegex("probe.level:1\\|g\\|#[a-z][-a-z0-9_:./]{0,198}[-a-z0-9_./]\n")));
}

TEST(DogStatsd, KeepsSeriesApartAndStatesTheSampleRate) {
    const Collector collector{AF_INET};
    DogStatsd statsd{collector.address};
    statsd.send(
        {{"calls", "", {{"k", "a"}}, Series::Count{1}, 4}, {"calls", "", {{"k", "A"}}, Series::Count{2}}});
    EXPECT_EQ(collector.datagram(), "probe.calls:1|c|@0.25|#k:a\nprobe.calls:2|c|#k:a,variant:2\n");
    EXPECT_THROW(statsd.send(metrics_of(Snapshot{}, Snapshot{})), std::invalid_argument);
    EXPECT_THROW(to_prometheus(metrics_of(Snapshot{}, Snapshot{})), std::invalid_argument);
    EXPECT_NO_THROW(to_prometheus(metrics_of(Telemetry{.name = "a", .heap = HeapSample{}},
                                             Telemetry{.name = "b", .heap = HeapSample{}})));
}

TEST(DogStatsd, BoundsItsCacheAndItsDatagrams) {
    const Collector collector{AF_INET};
    DogStatsd statsd{collector.address, {.max_series = 100}};
    statsd.send(many_levels(150));
    EXPECT_EQ(std::pair(statsd.sent(), statsd.dropped()), std::pair(100UL, 50UL));
    EXPECT_THAT(collector.datagram().size(), ::testing::AllOf(::testing::Gt(1400U), ::testing::Le(1432U)));
}

TEST(DogStatsd, ACollectorThatIsSlowOrGoneCostsOnlyCountedDrops) {
    std::optional<Collector> collector{AF_UNIX};
    DogStatsd statsd{collector->address};
    for (int i = 0; i < 200; ++i) statsd.send(many_levels(200));
    std::uint64_t received = 0;
    for (std::string lines; !(lines = collector->datagram(0)).empty();)
        received += std::count(lines.begin(), lines.end(), '\n');
    EXPECT_GT(statsd.dropped(), 0U);
    EXPECT_EQ(std::pair(statsd.sent(), statsd.dropped()), std::pair(received, 40'000 - received));

    collector.reset();
    statsd.send(many_levels(1));
    EXPECT_EQ(statsd.sent(), received);
    collector.emplace(AF_UNIX);
    statsd.send(many_levels(1));
    EXPECT_EQ(collector->datagram(), "probe.level:1|g|#n:0\n");
}

TEST(Prometheus, EscapesTextAndKeepsFamiliesTogether) {
    const std::string text = to_prometheus({{"calls", "a\\b\n\"c\"", {{"k", "x\"\\\n"}}, Series::Count{2}},
                                            {"level", "h", {}, Series::Level{-HUGE_VAL}},
                                            {"calls", "", {{"k", "y"}}, Series::Count{3}},
                                            {"wait", "h", {}, one_of(std::chrono::nanoseconds{4096})}});
    EXPECT_THAT(text, ::testing::StartsWith(R"(# HELP probe_calls_total a\\b\n"c"
# TYPE probe_calls_total counter
probe_calls_total{k="x\"\\\n"} 2
probe_calls_total{k="y"} 3
# HELP probe_level h
# TYPE probe_level gauge
probe_level -Inf
)"));
    EXPECT_THAT(text, ::testing::HasSubstr("{le=\"4.096e-06\"} 0\nprobe_wait_bucket{le=\"1.6384e-05\"} 1\n"));
    EXPECT_THAT(text, ::testing::EndsWith("{le=\"+Inf\"} 1\nprobe_wait_sum 4.096e-06\nprobe_wait_count 1\n"));
}

TEST(Logger, WritesOneLineForEachSeries) {
    std::vector<std::string> lines;
    log_metrics(metrics_of(run([](Context& context) { context.fail("a\"\nb"); })),
                [&](const std::string& line) { lines.push_back(line); });
    EXPECT_THAT(lines, ::testing::Contains(
                           R"(metric=causes recorder="run" outcome="failure" class="a\"?b" count=1000)"));
    EXPECT_EQ(lines.size(), 3U);
}

}  // namespace
}  // namespace layerbench::probe
