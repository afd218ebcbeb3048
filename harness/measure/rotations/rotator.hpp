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
    std::function<bool()> must_hurry = [] { return false; };    ///< Do only what is quick.
    std::function<bool()> wants_longer = [] { return false; };  ///< The life may go on, to twice its length.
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

    /// Starts, warms up and takes laps. `agenda` is asked after those.
    void take_timed(const std::function<Agenda()>& agenda);

    /// Timed rotations for about this long, of which the last lives for the last fifth.
    void take_timed_for(Duration time);

    /// A rotation for checks alone. Returns whether there was time for any step.
    bool take_checks(const CheckPlan& checks);

    /// Gives a reason to those of these metrics that no rotation has read.
    void mark_unread(const std::set<Metric>& metrics, const std::string& reason) const;

    [[nodiscard]] const RotationPlan& plan() const { return plan_; }

    Pace pace;

private:
    using Group = std::vector<CheckedSubject>;

    void find_warmup();
    void in_fresh_processes(bool is_timed, const std::function<void(RotatedServers&, const Group&)>& measure);
    void take_laps(RotatedServers& servers, std::uint64_t seed) const;
    void take_steps(RotatedServers& servers, const Group& group, const CheckPass& pass,
                    std::set<CheckStep> steps, Duration life, std::uint64_t seed);
    void live(RotatedServers& servers, Duration time, LifeWatch* watch, std::uint64_t seed) const;
    void take_batches(const CheckPass& pass, std::size_t first);
    void account_for_interrupts(const RotatedServers& servers, const std::function<void()>& load);
    [[nodiscard]] bool checks_need_solitude() const;

    Launcher& launcher_;
    RunSamples& run_;
    Progress& progress_;
    std::mt19937_64& random_;
    Group subjects_;
    std::vector<ServerFacts> facts_;
    LoadFacts load_;
    RotationPlan plan_;
    double interrupts_ns_ = 0;
    double accounted_requests_ = 0;
};

}  // namespace layerbench
