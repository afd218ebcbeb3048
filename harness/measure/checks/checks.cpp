#include "harness/measure/checks/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace layerbench {
namespace {

constexpr Duration longest_quick_step = 1500ms;

void note_start_time(CheckedServers& servers, const StepPlan& /*plan*/) {
    for (CheckedServer& each : servers) each.series[Metric::start_up_ms] = {{in_ms(each.start_time)}};
}

struct StepRow {
    const char* name;
    void (*run)(CheckedServers&, const StepPlan&);  ///< Null for the life, and for a count.
    Duration time;                                  ///< About how long it takes, for two quick servers.
    int replies;  ///< For how many replies in a row it waits on each slow one.
};

const std::map<CheckStep, StepRow>& step_rows() {
    static const std::map<CheckStep, StepRow> rows{
        {CheckStep::start, {"start-up", note_start_time, 0s, 0}},
        {CheckStep::weigh, {"memory", weigh, 400ms, 1}},
        {CheckStep::stream, {"streams", time_streams, 200ms, 3}},
        {CheckStep::age, {"ageing", nullptr, 0s, 0}},
        {CheckStep::quiet, {"stalls", watch_quiet, 3s, 19}},
        {CheckStep::churn, {"short connections", churn, 1s, 54}},
        {CheckStep::crowd, {"idle connections", crowd, 1s, 46}},
        {CheckStep::count, {"allocations for each connection", nullptr, 500ms, 5}}};
    return rows;
}

/// Why this metric cannot be read of this server, whatever a step makes of it.
std::string obstacle_to(Metric metric, const Subject& subject, bool can_be_weighed) {
    if (metric->unit == Unit::nanoseconds) return subject.traits.cpu_unavailable;
    if (metric->unit != Unit::memory && metric->unit != Unit::count) return {};
    if (!can_be_weighed) return "the server's memory cannot be read: run layerbench as its user, or as root";
    if (subject.spec.running_at && metric == Metric::resident_bytes_per_connection)
        return "a running server reuses memory that earlier connections left: use --server in place of --url";
    return {};
}

bool applies_to(Metric metric, const Subject& subject) {
    return !metric->checking.needs_tls || subject.traits.tls;
}

}  // namespace

std::set<Metric> metrics_of(const std::vector<CheckName>& checks,
                            const std::vector<const Subject*>& subjects) {
    const bool streams =
        std::ranges::any_of(subjects, [](const Subject* each) { return !streamed_routes(*each).empty(); });
    std::set<Metric> metrics;
    for (const Metric metric : Metric::all()) {
        if (metric.is_check() && std::ranges::count(checks, metric.check()) > 0 &&
            step_rows().contains(metric->checking.step) &&
            (streams || metric->checking.step != CheckStep::stream))
            metrics.insert(metric);
    }
    return metrics;
}

void mark_unread(const CheckedSubject& subject, const std::set<Metric>& metrics, const std::string& reason) {
    for (const Metric metric : metrics) {
        if (applies_to(metric, subject.subject))
            subject.samples.checked.try_emplace(metric, 1, CheckSeries{.unavailable = reason});
    }
}

CheckPass::CheckPass(const Launcher& launcher, const std::vector<CheckedSubject>& subjects, CheckPlan plan,
                     bool alone, const RotationPlan& rotations)
    : plan_{std::move(plan)},
      alone_{alone},
      step_plan_{.polls = rotations.polls, .brief = plan_.brief, .confirms = plan_.confirms} {
    const unsigned at_once = launcher.setup().profile.load.requests_at_once();
    for (const CheckedSubject& each : subjects) {
        const Traits& traits = each.subject.traits;
        // It may have been examined on more connections than it now gets.
        const Duration loaded = std::min(traits.loaded_latency,
                                         std::max(traits.unloaded_latency, traits.between_replies * at_once));
        step_plan_.loaded_latency = std::max(step_plan_.loaded_latency, loaded);
        start_time_ += traits.start_time + from_ms(rotations.warmup_ms);
        reply_time_ += loaded;
        slice_time_ += std::max(from_ms(rotations.slice_ms), loaded);
    }
    Duration left = plan_.time - start_time_;
    for (const Metric metric : plan_.metrics) steps_.insert(metric->checking.step);
    std::erase_if(steps_, [&](CheckStep step) {
        if (time_of(step) > left) return true;
        left -= time_of(step);
        return false;
    });
    std::set<CheckStep> together = steps_;
    together.erase(CheckStep::count);
    // The memory that many connections leave behind would be reused by the idle ones, and hide their cost.
    const bool crowd_apart =
        launcher.setup().profile.load.connections > 100 && together.erase(CheckStep::crowd) > 0;
    if (!together.empty()) batches_.push_back(together);
    if (crowd_apart) batches_.push_back({CheckStep::crowd});
}

const char* CheckPass::name_of(CheckStep step) {
    return step_rows().at(step).name;
}

bool CheckPass::is_quick(CheckStep step) const {
    return step != CheckStep::age && time_of(step) <= longest_quick_step;
}

Duration CheckPass::time_of(CheckStep step) const {
    if (step == CheckStep::age) return std::max(plan_.age, slice_time_ * LifeWatch::fewest_blocks);
    const StepRow& row = step_rows().at(step);
    const Duration for_slow = reply_time_ * row.replies / (plan_.brief ? 3 : 1);
    return std::max(row.time * (alone_ ? 2 : 1), for_slow) + (step == CheckStep::count ? start_time_ : 0s);
}

bool CheckPass::take(CheckStep step, CheckedServers& servers,
                     const std::vector<CheckedSubject>& group) const {
    try {
        step_rows().at(step).run(servers, step_plan_);
        keep(step, servers, group);
        return true;
    } catch (const InvalidRun& invalid) {
        // A table's other figures hold for the profile's load, which asks for none of this.
        if (!plan_.brief || (step != CheckStep::churn && step != CheckStep::crowd)) throw;
        for (const CheckedSubject& each : group)
            mark_unread(each, plan_.metrics,
                        fmt::format("{} failed under {}", invalid.problem.server, name_of(step)));
        return false;
    }
}

void CheckPass::keep(CheckStep step, const CheckedServers& servers,
                     const std::vector<CheckedSubject>& group) const {
    for (const CheckedServer& each : servers) each.server->check_alive();
    for (std::size_t place = 0; place < servers.size(); ++place) {
        const CheckedServer& from = servers[place];
        const CheckedSubject& into = group[place];
        const bool can_be_weighed = read_footprint(from.server->tree()).has_value();
        for (const Metric metric : plan_.metrics) {
            if (metric->checking.step != step || !applies_to(metric, into.subject)) continue;
            CheckSeries series = from.series.at(metric);
            series.alone = alone_;
            if (std::string obstacle = obstacle_to(metric, into.subject, can_be_weighed); !obstacle.empty())
                series = {.unavailable = std::move(obstacle)};
            into.samples.checked[metric].push_back(std::move(series));
        }
        if (from.age && from.age->requests > into.samples.age.value_or(Age{}).requests)
            into.samples.age = from.age;
    }
}

}  // namespace layerbench
