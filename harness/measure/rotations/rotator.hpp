#pragma once

#include <functional>
#include <random>
#include <vector>

#include "harness/analysis/rotations/planning.hpp"
#include "harness/measure/checks/checks.hpp"
#include "harness/measure/rotations/rotated_server.hpp"

namespace layerbench {

/// What the processes of a rotation go on to, once they have had their laps.
struct Agenda {
    Duration life{0};  ///< Of sustained load for the timings, for all the servers together.
    CheckPlan checks;
};

/// What a rotation asks of whoever judges it, between its laps, slices and steps.
struct Pace {
    std::function<bool()> must_hurry = [] { return false; };     ///< Do only what is quick.
    std::function<bool()> wants_longer = [] { return false; };   ///< The life may go on, to twice its length.
    std::function<bool()> wants_old_age = [] { return false; };  ///< It is to go on until `old_age`.
    std::optional<Duration> old_age;
};

/// Takes rotations of some examined subjects, and adds them to their samples.
class Rotator {
public:
    /// Plans the rotations. `run` must hold a server of each subject's name.
    Rotator(Launcher& launcher, const std::vector<const Subject*>& subjects, RunSamples& run,
            Progress& progress, std::mt19937_64& random);

    /// Comes before any timed rotation. It finds the warm-up, and saves the plan. With `rate`, latency under
    /// load is taken at that.
    void prepare_for_timing(std::optional<double> rate = std::nullopt);

    /// Watches for how long the servers' cost drifts, unless the profile says. Later processes are warmed up
    /// so.
    void find_warmup();

    /// Starts, warms up and takes laps. `agenda` is asked after those.
    void take_timed(const std::function<Agenda()>& agenda);

    /// Timed rotations for about this long, of which the last lives for the last fifth.
    void take_timed_for(Duration time);

    /// From now on only these rotate. Returns how many rotations there have been.
    std::size_t narrow_to(const std::set<std::string>& names);

    /// A rotation for checks alone. Returns whether there was time for any step.
    bool take_checks(const CheckPlan& checks);

    /// Gives a reason to those of these metrics that no rotation has read.
    void mark_unread(const std::set<Metric>& metrics, const std::string& reason) const;

    [[nodiscard]] const RotationPlan& plan() const { return plan_; }

    Pace pace;

    /// Gets the replies that a life samples.
    std::function<void(const Subject&, const loadgen::Sample&)> on_sample = [](const auto&, const auto&) {};

private:
    using Group = std::vector<CheckedSubject>;

    bool share_state();
    std::vector<const CheckedSubject*> next_order(bool is_timed);
    void in_fresh_processes(bool is_timed, const std::function<void(RotatedServers&, const Group&)>& measure,
                            const Instrument& instrument = {});
    void take_laps(RotatedServers& servers, std::uint64_t seed) const;
    void take_steps(RotatedServers& servers, const Group& group, const CheckPass& pass,
                    std::set<CheckStep> steps, Duration life, std::uint64_t seed);
    void live(RotatedServers& servers, Duration time, bool may_grow_old, LifeWatch* watch,
              std::uint64_t seed) const;
    void take_batches(const CheckPass& pass, std::size_t first);
    void account_for_interrupts(const RotatedServers& servers, const std::function<void()>& load);
    [[nodiscard]] bool checks_need_solitude() const;

    Launcher& launcher_;
    RunSamples& run_;
    Progress& progress_;
    std::mt19937_64& random_;
    Group all_subjects_;
    Group subjects_;  ///< Those of them that rotate.
    std::vector<ServerFacts> facts_;
    LoadFacts load_;
    RotationPlan plan_;
    std::uint64_t timed_lot_ = 0;
    double interrupts_ns_ = 0;
    Duration accounted_work_{0};
    double accounted_requests_ = 0;
};

}  // namespace layerbench
