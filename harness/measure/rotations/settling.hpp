#pragma once

#include <functional>
#include <optional>
#include <set>

#include "harness/measure/rotations/rotator.hpp"
#include "harness/model/result.hpp"

namespace layerbench {

/// How long after its start work with this --max-time is cut off. Rotations are planned to end in time, so
/// this is for a server that keeps one waiting. A short time still has room for a first one and the counts.
inline Duration longest_overrun(Duration max_time) {
    return std::max<Duration>(max_time * 5 / 4, 20s);
}

/// How long a life is, unless the user says. A cost that comes twice in a second of load is all but sure to
/// fall in six seconds.
inline Duration usual_age(Duration max_time) {
    return std::max(max_time / 10, std::min<Duration>(6s, max_time / 3));
}

/// How long a life must be before head is `better`, unless the user says. Work may be put off for a while.
inline constexpr Duration usual_old_age = 30s;

struct SettlingPlan {
    Clock::time_point started;
    Duration max_time{0};
    std::optional<Duration> age;  ///< Of the checks' life, on top of `max_time`.
    bool is_timed = true;
    bool is_thorough = false;  ///< A `worse` cuts nothing short, and CPU is measured until its size is known.
    std::optional<double> rate;
    std::set<Metric> checks;
    std::function<void(const Run&)> show = [](const Run&) {};  ///< At each look.
};

/// Takes rotations until the rule's question is answered, or time is up. The cheapest evidence comes first.
class Settling {
public:
    Settling(Rotator& rotator, RunSamples& samples, const Rule& rule, SettlingPlan plan, ProblemLog& problems,
             Progress& progress);
    Settling(Settling&&) = delete;

    /// Young processes until they have told what they can, and then one life with the checks.
    void take_first_look();

    /// More of whatever could still change the verdict.
    void settle();

    /// Whether the verdict is certainly `worse` or `mixed`, so that only what is quick is still worth doing.
    bool must_hurry();

    [[nodiscard]] Clock::time_point cut_off() const;

private:
    void look();
    [[nodiscard]] bool awaits(Timed part) const;
    [[nodiscard]] bool awaits_life() const;
    [[nodiscard]] Duration time_left() const;
    [[nodiscard]] Agenda agenda_for(std::set<Metric> checks, bool lives) const;
    void take(const Agenda& agenda);
    bool take_more();
    void within_time(const std::function<void()>& work);

    Rotator& rotator_;
    RunSamples& samples_;
    const Rule& rule_;
    SettlingPlan plan_;
    ProblemLog& problems_;
    Progress& progress_;
    Clock::time_point first_look_;
    Clock::time_point next_look_;
    std::set<Metric> open_;
    bool is_worse_ = false;
    bool looks_gross_ = false;  ///< Some timing of the life does.
    bool laps_look_worse_ = false;
    bool has_skipped_ = false;                    ///< Something was left out, since head seemed worse.
    std::optional<Clock::time_point> grace_end_;  ///< Of what follows a `worse`.
    Duration rotation_time_{0};                   ///< Without a life.
    Duration lived_{0};
    Duration time_for_old_age_{0};  ///< On top of --max-time, once that is wanted.
    unsigned passes_ = 0;
};

}  // namespace layerbench
