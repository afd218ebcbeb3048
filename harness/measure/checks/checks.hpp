#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/measure/checks/check_steps.hpp"
#include "harness/measure/checks/life_watch.hpp"

namespace layerbench {

/// An examined subject, and where its samples go.
struct CheckedSubject {
    const Subject& subject;
    ServerSamples& samples;
};

struct CheckPlan {
    std::set<Metric> metrics;
    Duration age{0};     ///< For how long one set of processes is kept under load.
    bool brief = false;  ///< Only for the figures of a table, with no verdict to reach.
    bool confirms = false;
    Duration time = Duration::max();  ///< Steps that would not fit are left out.
};

std::set<Metric> metrics_of(const std::vector<CheckName>& checks);

/// Without those of steps that mean nothing for these subjects, such as `scaling` for a single thread.
std::set<Metric> those_that_apply(std::set<Metric> metrics, const Setup& setup,
                                  const std::vector<const Subject*>& subjects);

/// Gives a reason to those of the metrics that no pass has read: this one, unless no pass could have.
void mark_unread(const Setup& setup, const std::vector<CheckedSubject>& subjects,
                 const std::set<Metric>& metrics, const std::string& reason);

/// Steps that one set of fresh processes takes.
struct CheckBatch {
    std::set<CheckStep> steps;
    Instrument instrument;
};

/// One reading of some checks: which steps there is time for, and how each is taken and kept.
class CheckPass {
public:
    /// With `alone`, the subjects run one after another.
    CheckPass(const Launcher& launcher, const std::vector<CheckedSubject>& subjects, CheckPlan plan,
              bool alone, const RotationPlan& rotations);

    static const char* name_of(CheckStep step);

    [[nodiscard]] const std::set<CheckStep>& steps() const { return steps_; }

    /// Those of them that are taken in a rotation. The first, which may be empty, can follow the timings.
    [[nodiscard]] const std::vector<CheckBatch>& batches() const { return batches_; }

    [[nodiscard]] Duration age() const { return plan_.age; }

    /// Whether it is still worth its time once the verdict is certain.
    [[nodiscard]] bool is_quick(CheckStep step) const;

    /// Any step but the life. Returns whether the servers can go on to another.
    [[nodiscard]] bool take(CheckStep step, CheckedServers& servers,
                            const std::vector<CheckedSubject>& group) const;

    /// Adds what a step has read to the samples.
    void keep(CheckStep step, const CheckedServers& servers, const std::vector<CheckedSubject>& group) const;

private:
    [[nodiscard]] Duration time_of(CheckStep step) const;

    CheckPlan plan_;
    bool alone_;
    StepPlan step_plan_;
    Duration start_time_{0};  ///< With the next three: of all the subjects together.
    Duration reply_time_{0};
    Duration lone_reply_time_{0};
    Duration slice_time_{0};
    std::set<CheckStep> steps_;
    std::vector<CheckBatch> batches_;
};

}  // namespace layerbench
