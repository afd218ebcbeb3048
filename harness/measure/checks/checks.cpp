#include "harness/measure/checks/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/analysis/checks/checks.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/measure/checks/check_steps.hpp"
#include "harness/measure/counts/counting.hpp"
#include "harness/measure/examine.hpp"
#include "harness/system/host.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/stops.hpp"

namespace layerbench {
namespace {

constexpr unsigned most_passes = 4;
constexpr const char* no_time = "there was no time for it: raise --max-time";

constexpr const char* too_slow = "it would take too long for so brief a look: use compare";

void note_start_time(CheckedServers& servers, const StepPlan& /*plan*/) {
    for (CheckedServer& each : servers) each.series[Metric::start_up_ms] = {{in_ms(each.start_time)}};
}

struct StepRow {
    const char* name;
    void (*run)(CheckedServers&, const StepPlan&);  ///< Null for one that needs processes of its own.
    Duration time;                                  ///< About how long it takes, for two quick servers.
    int replies;  ///< For how many replies in a row it waits on each slow one.
};

const std::map<CheckStep, StepRow>& step_rows() {
    static const std::map<CheckStep, StepRow> rows{
        {CheckStep::start, {"start-up", note_start_time, 0s, 0}},
        {CheckStep::weigh, {"memory", weigh, 400ms, 1}},
        {CheckStep::stream, {"streams", time_streams, 200ms, 3}},
        {CheckStep::quiet, {"stalls", watch_quiet, 5s, 21}},
        {CheckStep::age, {"ageing", age, 0s, 33}},
        {CheckStep::churn, {"short connections", churn, 1s, 54}},
        {CheckStep::crowd, {"idle connections", crowd, 1s, 46}},
        {CheckStep::count, {"allocations for each connection", nullptr, 500ms, 0}}};
    return rows;
}

bool is_streamed(const CheckedSubject& each) {
    return !streamed_routes(each.subject).empty();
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

/// Gives a reason to those of the metrics that no pass has read.
template <typename Metrics>
void mark_unread(const CheckedSubject& subject, const Metrics& metrics, const std::string& reason) {
    for (const Metric metric : metrics) {
        if (applies_to(metric, subject.subject))
            subject.samples.checked.try_emplace(metric, 1, CheckSeries{.unavailable = reason});
    }
}

/// One pass over some subjects.
class CheckPass {
public:
    CheckPass(Launcher& launcher, std::vector<CheckedSubject> subjects, const CheckPlan& plan,
              Progress& progress)
        : launcher_{launcher}, subjects_{std::move(subjects)}, plan_{plan}, progress_{progress} {
        for (const CheckedSubject& each : subjects_) {
            const Traits& traits = each.subject.traits;
            steps_plan_.loaded_latency = std::max(steps_plan_.loaded_latency, traits.loaded_latency);
            start_time_ += traits.start_time + each.subject.spec.warmup.value_or(0s);
            reply_time_ += traits.loaded_latency;
            // A server that polls would hold the others up.
            one_by_one_ = one_by_one_ || traits.busy_polls;
        }
        one_by_one_ = one_by_one_ || std::ranges::count_if(subjects_, [](const CheckedSubject& each) {
                                         return is_exclusive(each.subject);
                                     }) > 1;
        one_by_one_ = one_by_one_ ||
                      affordable_connections(subjects_.size()) < launcher.setup().profile.load.connections;
        steps_plan_.polls = launcher.setup().allows_polling();
        steps_plan_.brief = plan.brief;
        steps_plan_.confirms = plan.confirms;
        steps_plan_.age = one_by_one_ ? plan.age / static_cast<int>(subjects_.size()) : plan.age;
    }

    bool run(std::mt19937_64& random) {
        const std::set<CheckStep> steps = steps_that_fit();
        std::vector<const CheckedSubject*> order;
        order.reserve(subjects_.size());
        for (const CheckedSubject& each : subjects_) order.push_back(&each);
        std::ranges::shuffle(order, random);
        if (!one_by_one_) take(order, steps);
        for (const CheckedSubject* each : order) {
            if (one_by_one_) take({each}, steps);
            if (steps.contains(CheckStep::count))
                count_connection_allocations(launcher_, each->subject, each->samples);
        }
        return !steps.empty();
    }

private:
    [[nodiscard]] std::vector<Metric> metrics_in(CheckStep step) const {
        std::vector<Metric> metrics;
        std::ranges::copy_if(plan_.metrics, std::back_inserter(metrics),
                             [&](Metric metric) { return metric->checking.step == step; });
        return metrics;
    }

    [[nodiscard]] Duration time_of(CheckStep step) const {
        const StepRow& row = step_rows().at(step);
        const Duration for_quick = step == CheckStep::age ? plan_.age : row.time * (one_by_one_ ? 2 : 1);
        const Duration for_slow = reply_time_ * row.replies / (plan_.brief ? 3 : 1);
        return std::max(for_quick, for_slow) + (row.run == nullptr ? start_time_ : 0s);
    }

    /// A metric that has no time in the first pass says so.
    std::set<CheckStep> steps_that_fit() {
        std::set<CheckStep> steps;
        Duration left = plan_.time - start_time_;
        for (const auto& [step, row] : step_rows()) {
            if (metrics_in(step).empty()) continue;
            if (time_of(step) <= left) {
                left -= time_of(step);
                steps.insert(step);
                continue;
            }
            for (const CheckedSubject& each : subjects_)
                mark_unread(each, metrics_in(step), plan_.brief ? too_slow : no_time);
        }
        return steps;
    }

    /// The memory that many connections leave behind would be reused by the idle ones, and hide their cost.
    void take(const std::vector<const CheckedSubject*>& together, std::set<CheckStep> steps) {
        const bool crowd_apart =
            launcher_.setup().profile.load.connections > 100 && steps.erase(CheckStep::crowd) > 0;
        take_in_same_processes(together, steps);
        if (crowd_apart) take_in_same_processes(together, {CheckStep::crowd});
    }

    void take_in_same_processes(const std::vector<const CheckedSubject*>& together,
                                const std::set<CheckStep>& steps) {
        if (std::ranges::none_of(steps, [](CheckStep step) { return step_rows().at(step).run != nullptr; }))
            return;
        std::set<CheckStep> left = steps;
        launcher_.problems().without_stops([&] { take_until_stopped(together, left); });
    }

    /// Removes from `steps` those that it has kept.
    void take_until_stopped(const std::vector<const CheckedSubject*>& together, std::set<CheckStep>& steps) {
        if (steps.empty()) return;
        const StopWitness stops;
        CheckedServers servers;
        for (const CheckedSubject* each : together) {
            const auto began = Clock::now();
            auto server = launcher_.start(each->subject);
            servers.push_back({std::move(server), Clock::now() - began});
        }
        for (const CheckedServer& each : servers) {
            if (const auto warmup = each.server->subject().spec.warmup; warmup > 0s)
                BuiltinLoad{*each.server}.warm_up(*warmup);
        }
        for (; !steps.empty(); steps.erase(steps.begin())) {
            const CheckStep step = *steps.begin();
            const StepRow& row = step_rows().at(step);
            if (row.run == nullptr) continue;
            progress_.detail(row.name);
            try {
                row.run(servers, steps_plan_);
                if (stops.saw_one()) return;
                in_turn(servers, 0, [&](std::size_t place) { keep(step, servers[place], *together[place]); });
            } catch (const InvalidRun& invalid) {
                // A table's other figures hold for the profile's load, which asks for none of this.
                if (!plan_.brief || stops.saw_one() || (step != CheckStep::churn && step != CheckStep::crowd))
                    throw;
                for (const CheckedSubject* each : together)
                    mark_unread(*each, plan_.metrics,
                                fmt::format("{} failed under {}", invalid.problem.server, row.name));
                return;
            }
        }
    }

    void keep(CheckStep step, CheckedServer& from, const CheckedSubject& into) const {
        from.server->check_alive();
        const bool can_be_weighed = read_footprint(from.server->tree()).has_value();
        for (const Metric metric : metrics_in(step)) {
            if (!applies_to(metric, into.subject)) continue;
            CheckSeries series = from.series.at(metric);
            series.alone = one_by_one_;
            if (std::string obstacle = obstacle_to(metric, into.subject, can_be_weighed); !obstacle.empty())
                series = {.unavailable = std::move(obstacle)};
            into.samples.checked[metric].push_back(std::move(series));
        }
        if (from.age && from.age->requests > into.samples.age.value_or(Age{}).requests)
            into.samples.age = from.age;
    }

    Launcher& launcher_;
    std::vector<CheckedSubject> subjects_;
    const CheckPlan& plan_;
    Progress& progress_;
    StepPlan steps_plan_;
    Duration start_time_{0};  ///< With `reply_time_`: of all the subjects together.
    Duration reply_time_{0};
    bool one_by_one_ = false;
};

void find_leaks(Launcher& launcher, const CheckedSubject& base, const CheckedSubject& head,
                Progress& progress) {
    const Contrasts found = check_differences(base.samples, head.samples);
    for (const auto& [metric, connections] :
         {std::pair{Metric::resident_growth_bytes_per_request, Connections::one},
          {Metric::retained_bytes_per_connection, Connections::one_new_each_time}}) {
        if (found.contains(metric) && found.at(metric).verdict == Verdict::worse)
            return find_leak_sites(launcher, head.subject, connections, head.samples, progress);
    }
}

}  // namespace

std::set<Metric> metrics_of(const std::vector<CheckName>& checks) {
    std::set<Metric> metrics;
    for (const Metric metric : Metric::all()) {
        if (metric.is_check() && std::ranges::count(checks, metric.check()) > 0) metrics.insert(metric);
    }
    return metrics;
}

bool take_pass(Launcher& launcher, const std::vector<CheckedSubject>& subjects, const CheckPlan& plan,
               Progress& progress, std::mt19937_64& random) {
    return CheckPass{launcher, subjects, plan, progress}.run(random);
}

void take_table_figures(Launcher& launcher, const std::vector<CheckedSubject>& subjects, Progress& progress,
                        std::mt19937_64& random) {
    const std::vector<Metric> shown =
        metrics_where([](Metric metric) { return metric.is_check() && !metric->detail; });
    progress.stage("memory and connections");
    take_pass(launcher, subjects, {.metrics = {shown.begin(), shown.end()}, .brief = true, .time = 10s},
              progress, random);
}

void take_checks(Launcher& launcher, const CheckedSubject& base, const CheckedSubject& head, CheckPlan plan,
                 Clock::time_point deadline, Progress& progress, std::mt19937_64& random) {
    if (!is_streamed(base) && !is_streamed(head))
        std::erase_if(plan.metrics, [](Metric metric) { return metric->checking.step == CheckStep::stream; });
    const std::set<Metric> wanted = plan.metrics;
    const Duration first_age = plan.age;
    const Duration grace = std::min<Duration>(plan.time / 6, 4s);
    unsigned pass = 1;
    const auto take_passes = [&] {
        for (; pass <= most_passes && !plan.metrics.empty(); ++pass) {
            progress.stage(pass == 1 ? "checks"
                                     : fmt::format("confirming {}", (*plan.metrics.begin())->label));
            if (!take_pass(launcher, {base, head}, plan, progress, random)) break;
            plan.metrics = unconfirmed(base.samples, head.samples);
            // A cache that was still filling gets longer to level off.
            plan.age = pass == 1 ? first_age * 3 / 2 : first_age;
            plan.confirms = true;
            plan.time = deadline - Clock::now();
        }
    };
    const bool in_time = run_until(deadline, [&] {
        take_passes();
        find_leaks(launcher, base, head, progress);
    });
    // A finding that is quick to confirm is not lost because a slow one took the time.
    if (pass > 1) {
        plan.metrics = unconfirmed(base.samples, head.samples);
        plan.time = grace;
        deadline = Clock::now() + grace;
        run_until(deadline, take_passes);
    }
    if (in_time) return;
    for (const CheckedSubject* side : {&base, &head}) mark_unread(*side, wanted, no_time);
}

}  // namespace layerbench
