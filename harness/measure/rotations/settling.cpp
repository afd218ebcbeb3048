#include "harness/measure/rotations/settling.hpp"

#include <algorithm>

#include "harness/analysis/analyse.hpp"
#include "harness/analysis/verdict/fold.hpp"
#include "harness/analysis/verdict/thresholds.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr Duration least_time_between_looks = 50ms;

/// After a `worse`, for confirming quick findings and for finding out whether it bought something.
constexpr Duration grace = 4s;

/// However plain the verdict, the figures are worth so many rotations, if those fit in this time.
constexpr unsigned rotations_for_figures = 10;
constexpr Duration time_for_figures = 700ms;

/// Servers that cannot run together meet the host at different speeds, so they take many short lives.
constexpr int lives_by_turns = 12;

bool has_step(const std::set<Metric>& checks, CheckStep step) {
    return std::ranges::any_of(checks, [step](Metric metric) { return metric->checking.step == step; });
}

/// To within its margin, or a fifth of the change if that is more.
bool is_size_known(const Contrast& row) {
    if (!row.paired) return true;
    const Vote vote = vote_on_ratio(Metric::cpu_ns_per_request, *row.paired, row.margin.value_or(0));
    return vote.interval.high - vote.interval.low < std::max(vote.margin, std::abs(vote.estimate) / 5);
}

}  // namespace

Settling::Settling(Rotator& rotator, RunSamples& samples, const Rule& rule, SettlingPlan plan,
                   ProblemLog& problems, Progress& progress)
    : rotator_{rotator},
      samples_{samples},
      rule_{rule},
      plan_{std::move(plan)},
      problems_{problems},
      progress_{progress} {
    rotator_.pace = {.must_hurry = [this] { return must_hurry(); },
                     .wants_longer =
                         [this] {
                             return !rotator_.plan().alone && !awaits(Timed::in_laps) && awaits_life() &&
                                    time_left() > 0s;
                         },
                     .wants_old_age = [this] { return awaits(Timed::in_old_age); }};
    if (rule.least_age_s) rotator_.pace.old_age = from_seconds(*rule.least_age_s);
}

void Settling::take_first_look() {
    within_time([&] {
        if (plan_.is_timed) rotator_.prepare_for_timing(plan_.rate);
        first_look_ = Clock::now();
        progress_.stage("measuring");
        progress_.expect(time_left());
        if (!plan_.is_timed) return take(agenda_for(plan_.checks, false));
        bool lives = false;
        for (unsigned taken = 1; !lives; ++taken) {
            const auto began = Clock::now();
            rotator_.take_timed([&] {
                rotation_time_ = Clock::now() - began;
                const bool has_figures =
                    taken >= rotations_for_figures || Clock::now() > first_look_ + time_for_figures;
                // Laps that look like a loss may well end the comparison, and spare it the life.
                const auto young_end = first_look_ + plan_.max_time / (laps_look_worse_ ? 4 : 10);
                lives =
                    (has_figures && (must_hurry() || !awaits(Timed::in_laps))) || Clock::now() > young_end;
                Agenda agenda = lives ? agenda_for(plan_.checks, true) : Agenda{};
                lived_ += agenda.life;
                return agenda;
            });
        }
    });
    ++passes_;
    look();
}

void Settling::settle() {
    progress_.stage("measuring");
    within_time([&] {
        while (take_more()) continue;
    });
    progress_.expect(0s);
    rotator_.mark_unread(plan_.checks, has_skipped_ || is_worse_
                                           ? "head was already worse"
                                           : "there was no time for it: raise --max-time");
}

bool Settling::must_hurry() {
    if (Clock::now() >= next_look_) look();
    has_skipped_ = has_skipped_ || is_worse_;
    return is_worse_;
}

Clock::time_point Settling::cut_off() const {
    return plan_.started + longest_overrun(plan_.max_time) + time_for_old_age_ + 4 * plan_.age.value_or(0s);
}

void Settling::look() {
    const Run run = analyse(samples_, rule_).run;
    plan_.show(run);
    open_.clear();
    is_worse_ = !plan_.is_thorough;
    looks_gross_ = laps_look_worse_ = false;
    for (const Comparison& comparison : run.comparisons) {
        open_.insert(comparison.open.begin(), comparison.open.end());
        if (comparison.verdict && comparison.verdict != Verdict::worse &&
            comparison.verdict != Verdict::mixed)
            is_worse_ = false;
        for (const Metric metric : comparison.open) {
            const Contrast row = run.contrast(comparison.head, metric);
            if (!row.paired) continue;
            const Vote vote = vote_on_ratio(metric, *row.paired, row.margin.value_or(0));
            if (metric->timed == Timed::in_life &&
                vote.estimate > vote.margin + std::log1p(thresholds::gross_change))
                looks_gross_ = true;
            if (metric->timed == Timed::in_laps && vote.leaning() == Verdict::worse) laps_look_worse_ = true;
        }
        // A count is a verdict's last resort, and as a rule an effect of something that a check can name.
        if (comparison.decided_by && comparison.decided_by->is_count()) is_worse_ = false;
        if (rule_.decide_by && comparison.decided_by != rule_.decide_by) is_worse_ = false;
        if (plan_.is_thorough && time_left() > plan_.max_time / 2 &&
            !is_size_known(run.contrast(comparison.head, Metric::cpu_ns_per_request)))
            open_.insert(Metric::cpu_ns_per_request);
        if (comparison.metrics.contains(Metric::lifetime_cpu_ns_per_request))
            open_.erase(Metric::lifetime_cpu_ns_per_request);  // One such life is enough.
    }
    if (awaits(Timed::in_old_age) && time_for_old_age_ == 0s) {
        time_for_old_age_ = *rotator_.pace.old_age * (rotator_.plan().alone ? 2 : 1) + 2 * rotation_time_;
        postpone_deadline(time_for_old_age_);
    }
    const Duration since_first = Clock::now() - first_look_;
    next_look_ =
        Clock::now() + std::max(least_time_between_looks,
                                from_seconds(seconds(since_first) * (thresholds::growth_between_looks - 1)));
}

bool Settling::awaits(Timed part) const {
    return std::ranges::any_of(open_, [part](Metric metric) { return metric->timed == part; });
}

/// A life is dear, so while the laps hold the verdict up, it is taken only for what looks large.
bool Settling::awaits_life() const {
    return std::ranges::any_of(open_, [&](Metric metric) {
        return metric->timed == Timed::in_life &&
               (metric->is_main || looks_gross_ || !awaits(Timed::in_laps));
    });
}

Duration Settling::time_left() const {
    const auto end = plan_.started + plan_.max_time + time_for_old_age_ + 4 * plan_.age.value_or(0s);
    return std::min(end, grace_end_.value_or(end)) - Clock::now();
}

Agenda Settling::agenda_for(std::set<Metric> checks, bool lives) const {
    const Duration usual = usual_age(plan_.max_time);
    // A stall may begin only with age, so a process that is to show it again must be as old.
    if (has_step(checks, CheckStep::quiet) && plan_.checks.contains(Metric::loaded_stall_us))
        checks.insert(Metric::loaded_stall_us);
    // A cache that was still filling gets longer to level off.
    const bool may_be_cache = passes_ > 0 && checks.contains(Metric::resident_growth_bytes_per_request);
    const Duration age = plan_.age.value_or(usual) * (may_be_cache ? 3 : 2) / 2;
    // Half of the time is kept for confirming what the first pass finds.
    const Duration time = passes_ == 0 ? plan_.max_time * 3 / 8 + age : time_left();
    const bool by_turns = rotator_.plan().alone;
    const bool is_shared = plan_.is_timed && !by_turns && has_step(checks, CheckStep::age);
    // A whole life is needed only for a verdict that the laps do not hold up.
    const Duration life = std::min(usual / (by_turns ? lives_by_turns : 1),
                                   awaits(Timed::in_laps) ? plan_.max_time / 10 : usual);
    return {.life = lives || is_shared ? life : 0s,
            .checks = {.metrics = std::move(checks), .age = age, .confirms = passes_ > 0, .time = time}};
}

void Settling::take(const Agenda& agenda) {
    lived_ += agenda.life;
    agenda.life > 0s ? rotator_.take_timed([&] { return agenda; })
                     : void(rotator_.take_checks(agenda.checks));
}

/// Returns whether there was anything to take, and time for it.
bool Settling::take_more() {
    look();
    if (is_worse_ && !grace_end_) grace_end_ = Clock::now() + grace;
    if (!is_worse_) grace_end_.reset();
    if (time_left() <= 0s) return false;

    std::set<Metric> checks;
    std::ranges::set_intersection(open_, plan_.checks, std::inserter(checks, checks.end()));
    if (!is_worse_ && std::exchange(has_skipped_, false)) {  // It has not stayed worse.
        checks = plan_.checks;
        lived_ = 0s;
    }
    const bool is_too_young = lived_ < usual_age(plan_.max_time) && !awaits(Timed::in_laps);
    const bool lives = plan_.is_timed && (awaits_life() || is_too_young || awaits(Timed::in_old_age));
    // The watch on memory ends a long life before that fills the host.
    if (awaits(Timed::in_old_age)) checks.insert(Metric::peak_resident_bytes);
    Agenda agenda = agenda_for(checks, lives && !is_worse_);
    if (is_worse_ || rotation_time_ + agenda.life > time_left()) agenda.life = 0s;
    const auto began = Clock::now();
    bool took_any = agenda.life > 0s;
    if (took_any) {
        take(agenda);
    } else {
        took_any = rotator_.take_checks(agenda.checks);
    }
    passes_ += checks.empty() ? 0 : 1;
    // A finding may well be confirmed before the laps have settled.
    if (took_any && !checks.empty() && passes_ <= thresholds::failures_to_confirm) return true;

    // Laps get twice as long as that took, and go on at least until the next look.
    const auto until = std::max(Clock::now() + 2 * (Clock::now() - began), next_look_);
    while (awaits(Timed::in_laps) && Clock::now() < until && time_left() > rotation_time_) {
        rotator_.take_timed([] { return Agenda{}; });
        took_any = true;
    }
    return took_any;
}

void Settling::within_time(const std::function<void()>& work) {
    if (run_until(cut_off(), work)) return;
    problems_.note(
        ProblemCode::out_of_time, {},
        "A rotation was still going on well after --max-time, and was given up. Raise --max-time.");
}

}  // namespace layerbench
