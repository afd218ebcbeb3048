#include "harness/measure/checks/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace layerbench {
namespace {

constexpr Duration longest_quick_step = 1500ms;

/// A start ends with a reply. What any reply takes is the handler's, and has rows of its own.
void note_start_time(CheckedServers& servers, const StepPlan& /*plan*/) {
    for (CheckedServer& each : servers) {
        const Duration reply = each.server->subject().traits.unloaded_latency;
        each.series[Metric::start_up_ms] = {
            .values = {in_ms(std::max<Duration>(each.start_time - reply, 0s))}, .resolution = in_ms(reply)};
    }
}

bool streams(const Setup& /*setup*/, const Subject& subject) {
    return !streamed_routes(subject).empty();
}

bool has_several_threads(const Setup& /*setup*/, const Subject& subject) {
    return subject.traits.woken_threads > 1;
}

bool has_quota(const Setup& /*setup*/, const Subject& subject) {
    return subject.traits.has_quota;
}

bool has_upload(const Setup& setup, const Subject& /*subject*/) {
    return uploads(setup);
}

/// Such a step may harm a server, or needs other CPUs.
bool needs_own_process(CheckStep step) {
    return step >= CheckStep::scale;
}

struct StepRow {
    const char* name;
    void (*run)(CheckedServers&, const StepPlan&);  ///< Null for the life, and for a count.
    Duration time;                                  ///< About how long it takes, for two quick servers.
    int replies;  ///< For how many replies in a row it waits on each slow one.
    bool (*applies)(const Setup&, const Subject&) = nullptr;  ///< Null if it always does.
};

const std::map<CheckStep, StepRow>& step_rows() {
    static const std::map<CheckStep, StepRow> rows{
        {CheckStep::start, {"start-up", note_start_time, 0s, 0}},
        {CheckStep::weigh, {"memory", weigh, 400ms, 1}},
        {CheckStep::stream, {"streams", time_streams, 200ms, 3, streams}},
        {CheckStep::age, {"ageing", nullptr, 0s, 0}},
        {CheckStep::quiet, {"stalls", watch_quiet, 3s, 19}},
        {CheckStep::quota, {"the CPU quota", watch_throttling, 1400ms, 4, has_quota}},
        {CheckStep::churn, {"short connections", churn, 1s, 54}},
        {CheckStep::crowd, {"idle connections", crowd, 1s, 46}},
        {CheckStep::count, {"allocations for each connection", nullptr, 500ms, 5}},
        {CheckStep::scale, {"several CPUs", run_on_several_cpus, 700ms, 20, has_several_threads}},
        {CheckStep::read_slowly, {"slow readers", read_slowly, 400ms, 12}},
        {CheckStep::send_slowly, {"slow senders", send_slowly, 200ms, 16}},
        {CheckStep::hang_up, {"hang-ups", hang_up, 400ms, 80}},
        {CheckStep::expect, {"Expect: 100-continue", expect_continue, 100ms, 3, has_upload}},
        {CheckStep::offer, {"an offer of compression", offer_compression, 300ms, 12}},
        {CheckStep::burst, {"a burst", come_at_once, 200ms, 12}},
        {CheckStep::run_out, {"a lack of descriptors", run_out_of_descriptors, 300ms, 1}}};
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

/// Why the step cannot be taken at all. Empty if it can.
std::string obstacle_to(CheckStep step, const Setup& setup, const std::vector<CheckedSubject>& subjects) {
    const auto was_found = [](const CheckedSubject& each) {
        return each.subject.spec.running_at.has_value();
    };
    if (needs_own_process(step) && std::ranges::any_of(subjects, was_found))
        return "it needs a process of its own: use --server in place of --url";
    const auto is_out_of_reach = [](const CheckedSubject& each) {
        return each.subject.traits.is_out_of_reach;
    };
    if (step >= CheckStep::burst && std::ranges::any_of(subjects, is_out_of_reach))
        return "only root may stop or limit a container of another user";
    if (step != CheckStep::scale) return {};
    if (setup.profile.load.requests_at_once() < 2) return "one request at a time cannot show contention";
    return setup.wide_cpus().size() < 2 ? too_few_cpus : "";
}

std::vector<CheckBatch> batches_of(const std::set<CheckStep>& steps, const Setup& setup, bool confirms) {
    std::vector<CheckBatch> batches(1);
    for (const CheckStep step : steps) {
        // The memory that many connections leave behind would be reused by the idle ones, and hide their
        // cost.
        const bool is_apart = step == CheckStep::crowd && setup.profile.load.connections > 100;
        // Awkward clients share a process only until something is found, which an earlier step may have
        // caused.
        const bool follows_on =
            !confirms && batches.back().steps.upper_bound(CheckStep::scale) != batches.back().steps.end();
        if (is_apart || (needs_own_process(step) && !follows_on))
            batches.push_back({.instrument = {.on_wide_cpus = step == CheckStep::scale}});
        if (step != CheckStep::count) batches.back().steps.insert(step);
    }
    return batches;
}

}  // namespace

std::set<Metric> metrics_of(const std::vector<CheckName>& checks) {
    std::set<Metric> metrics;
    for (const Metric metric : Metric::all()) {
        if (metric.is_check() && std::ranges::count(checks, metric.check()) > 0 &&
            step_rows().contains(metric->checking.step))
            metrics.insert(metric);
    }
    return metrics;
}

std::set<Metric> those_that_apply(std::set<Metric> metrics, const Setup& setup,
                                  const std::vector<const Subject*>& subjects) {
    std::erase_if(metrics, [&](Metric metric) {
        const auto applies = step_rows().at(metric->checking.step).applies;
        return applies != nullptr &&
               std::ranges::none_of(subjects, [&](const Subject* each) { return applies(setup, *each); });
    });
    return metrics;
}

void mark_unread(const Setup& setup, const std::vector<CheckedSubject>& subjects,
                 const std::set<Metric>& metrics, const std::string& reason) {
    for (const Metric metric : metrics) {
        const std::string obstacle = obstacle_to(metric->checking.step, setup, subjects);
        for (const CheckedSubject& each : subjects) {
            if (applies_to(metric, each.subject))
                each.samples.checked.try_emplace(
                    metric, 1, CheckSeries{.unavailable = obstacle.empty() ? reason : obstacle});
        }
    }
}

CheckPass::CheckPass(const Launcher& launcher, const std::vector<CheckedSubject>& subjects, CheckPlan plan,
                     bool alone, const RotationPlan& rotations)
    : plan_{std::move(plan)},
      alone_{alone},
      step_plan_{.polls = rotations.polls,
                 .brief = plan_.brief,
                 .confirms = plan_.confirms,
                 .by_turns = alone && subjects.size() > 1} {
    const unsigned at_once = launcher.setup().profile.load.requests_at_once();
    std::vector<const Subject*> examined;
    for (const CheckedSubject& each : subjects) {
        examined.push_back(&each.subject);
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
    if (std::ranges::any_of(steps_, needs_own_process))
        step_plan_.clients = client_plan_for(launcher.setup(), examined);
    lone_reply_time_ = step_plan_.clients.reply_time * std::ssize(subjects);
    std::erase_if(steps_, [&](CheckStep step) {
        if (time_of(step) > left || !obstacle_to(step, launcher.setup(), subjects).empty()) return true;
        left -= time_of(step);
        return false;
    });
    batches_ = batches_of(steps_, launcher.setup(), plan_.confirms);
}

const char* CheckPass::name_of(CheckStep step) {
    return step_rows().at(step).name;
}

bool CheckPass::is_quick(CheckStep step) const {
    if (needs_own_process(step) && !plan_.confirms) return false;  // They are many.
    return step != CheckStep::age && time_of(step) <= longest_quick_step;
}

Duration CheckPass::time_of(CheckStep step) const {
    if (step == CheckStep::age) return std::max(plan_.age, slice_time_ * LifeWatch::fewest_blocks);
    const StepRow& row = step_rows().at(step);
    const Duration for_slow =
        (step > CheckStep::scale ? lone_reply_time_ : reply_time_) * row.replies / (plan_.brief ? 3 : 1);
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
        mark_unread(servers.front().server->setup(), group, plan_.metrics,
                    fmt::format("{} failed under {}", invalid.problem.server, name_of(step)));
        return false;
    }
}

void CheckPass::keep(CheckStep step, const CheckedServers& servers,
                     const std::vector<CheckedSubject>& group) const {
    for (const CheckedServer& each : servers) {
        if (!each.is_spoilt) each.server->check_alive();
    }
    for (std::size_t place = 0; place < servers.size(); ++place) {
        const CheckedServer& from = servers[place];
        const CheckedSubject& into = group[place];
        const bool can_be_weighed = from.is_spoilt || read_footprint(from.server->tree()).has_value();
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
