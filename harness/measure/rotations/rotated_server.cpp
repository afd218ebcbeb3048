#include "harness/measure/rotations/rotated_server.hpp"

#include <algorithm>

namespace layerbench {
namespace {

/// The clock of a running thread lags by up to this much, so a longer wait for it to sleep would gain
/// nothing.
constexpr Duration patience_for_sleep = 4ms;

bool suits_meter(const Subject& subject, const Setup& setup) {
    return setup.allows_polling() && !subject.traits.forks_under_load &&
           subject.traits.threads <= CpuMeter::most_threads;
}

}  // namespace

RotatedServer::RotatedServer(Launcher& launcher, const Subject& subject, RotationSamples& samples,
                             bool is_timed, const Instrument& instrument)
    : samples_{samples},
      is_stopped_at_rest_{is_timed && subject.traits.busy_polls},
      suits_meter_{suits_meter(subject, launcher.setup())} {
    const auto began = Clock::now();
    server_ = launcher.start(subject, instrument);
    start_time_ = Clock::now() - began;
    set_stopped(true);
}

RotatedServer::~RotatedServer() {
    set_stopped(false);
}

void RotatedServer::replace(Launcher& launcher) {
    const Subject& subject = server_->subject();
    disconnect();
    server_.reset();
    server_ = launcher.start(subject);
}

void RotatedServer::connect(unsigned connections, const RotationPlan& plan) {
    disconnect();
    set_stopped(false);
    load_.emplace(*server_, connections);
    set_stopped(true);
    if (plan.primes) run({.volleys = 1, .whole_visits = true, .spin = plan.polls});
    if (!suits_meter_) return;
    if (!plan.primes) server_->tree().settle(patience_for_sleep);
    meter_.emplace(server_->tree());  // New connections may have new threads.
}

void RotatedServer::disconnect() {
    is_known_at_rest_ = false;
    meter_.reset();
    load_.reset();
}

LoadReport RotatedServer::run(const loadgen::Burst& burst) {
    set_stopped(false);
    LoadReport report = load_.value().run(burst);
    set_stopped(true);
    is_known_at_rest_ = false;
    requests_ += report.requests;
    samples_.shortfalls.failed += {report.requests, report.failures};
    samples_.shortfalls.dropped += {report.requests + report.dropped, report.dropped};
    check_replies(report.samples);
    return report;
}

Spent RotatedServer::measure(const loadgen::Burst& burst) {
    const Dependencies& dependencies = server_->dependencies();
    const auto before = meter_ && is_known_at_rest_ ? meter_->read() : cpu_at_rest();
    dependencies.settle();
    const auto dependencies_before = dependencies.cpu_ns();
    Spent spent{run(burst)};
    if (const auto after = cpu_at_rest(); before && after) spent.cpu_ns = in_ns(*after - *before);
    dependencies.settle();
    spent.dependency_cpu_ns = dependencies.cpu_ns(dependencies_before);
    return spent;
}

RotatedServer::Work RotatedServer::work() const {
    return {server_->tree().usage().cpu, requests_};
}

void RotatedServer::grow_old(const Work& at_birth) {
    const Work now = work();
    life_work_ = {now.cpu - at_birth.cpu, now.requests - at_birth.requests};
}

void RotatedServer::finish() {
    server_->check_alive();
    if (!life_work_) return;
    set_stopped(false);
    const Duration cpu = life_work_->cpu + server_->shut_down();
    samples_.readings[Metric::lifetime_cpu_ns_per_request] = {in_ns(cpu) /
                                                              static_cast<double>(life_work_->requests)};
}

std::optional<Duration> RotatedServer::cpu_at_rest() {
    const Subject& subject = server_->subject();
    if (!subject.traits.cpu_unavailable.empty()) return std::nullopt;
    const bool never_rests = subject.traits.busy_polls && subject.spec.running_at;
    const Duration patience = never_rests ? 0s : patience_for_sleep;
    if (!meter_) return server_->tree().settle(patience).cpu;
    const auto asleep = meter_->read_when_asleep(patience);
    is_known_at_rest_ = asleep.has_value();
    if (asleep) return asleep;
    const auto awake = meter_->read();
    if (!awake) {  // A process has ended, and only the tree knows of its time.
        meter_.reset();
        suits_meter_ = false;
    }
    return awake;
}

void RotatedServer::set_stopped(bool stopped) const {
    if (is_stopped_at_rest_ && server_) stopped ? server_->tree().pause() : server_->tree().resume();
}

void RotatedServer::check_replies(const std::vector<loadgen::Sample>& replies) {
    const Subject& subject = server_->subject();
    for (const auto& [route, draw, reply, request] : replies) {
        const RouteSpec& spec = server_->setup().traffic.routes[route];
        // Expected failures are counted apart.
        if (route >= server_->setup().scenario.mix_size() || subject.traits.replies[route].empty() ||
            std::ranges::count(spec.expect.failures, reply.status) != 0)
            continue;
        if (!secrets_) secrets_.emplace(server_->problems().secrets()).add_captured(subject.traits.captured);
        if (!shapes_.contains(route)) {
            ReplyShape shape{subject.traits.replies[route].all(), spec.expect,
                             [this](std::string_view text) { return secrets_->redact(text); }};
            if (!subject.replies_of_base.empty()) shape.add_parts_of(subject.replies_of_base[route].all());
            shapes_.emplace(route, std::move(shape));
        }
        const auto lacking = shapes_.at(route).lacking_in(reply);
        Shortfalls& shortfalls = samples_.shortfalls;
        shortfalls.changed += {1, lacking ? 1U : 0U};
        if (lacking && shortfalls.change.empty())
            shortfalls.change =
                secrets_->quote(*lacking) + (spec.name.empty() ? "" : " of \"" + spec.name + "\"");
    }
}

Duration shortest_run(const Subject& subject, const Setup& setup) {
    // The time of ended processes, and of a thread that cannot be stopped, is known only to a tick.
    if (subject.traits.forks_under_load || (subject.traits.busy_polls && subject.spec.running_at))
        return 50ms;
    if (subject.traits.busy_polls) return 5ms;  // It polls on while it is being stopped.
    return suits_meter(subject, setup) && setup.profile.dependencies.empty() ? 0ms : 1ms;
}

void add_readings(RotatedServers& servers, Metric metric, const std::vector<std::optional<double>>& readings,
                  std::optional<std::size_t> route) {
    if (!std::ranges::all_of(readings, [](std::optional<double> reading) { return reading > 0; })) return;
    for (std::size_t place = 0; place < servers.size(); ++place) {
        RotationSamples& samples = servers[place].samples();
        if (route) samples.routes.resize(std::max(samples.routes.size(), *route + 1));
        (route ? samples.routes[*route] : samples.readings)[metric].push_back(*readings[place]);
    }
}

}  // namespace layerbench
