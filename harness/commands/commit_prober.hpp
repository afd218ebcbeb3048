#pragma once

#include "harness/analysis/history/bisection.hpp"
#include "harness/commands/job.hpp"
#include "harness/commands/revised.hpp"
#include "harness/measure/rotations/comparing.hpp"
#include "harness/system/history_builds.hpp"

namespace layerbench {

struct BisectPlan {
    Revisions ends;
    BuildOptions building;
    ServerChoice choice;
    Rule rule;
    ComparePlan comparing;
};

/// Builds and measures the commits that a search asks for. It saves each answer, so that a search which was
/// cut short is given them again at no cost.
class CommitProber : public Prober {
public:
    CommitProber(const CheckoutBuilder& builder, BisectPlan plan, Job& job, Launcher& launcher);

    /// Throws InvalidRun if either does not build or serve.
    Comparison compare_ends();

    std::optional<Contrasts> look(const std::string& from, const std::string& to, const Signal& signal,
                                  const std::string& beside) override;
    std::optional<Change> confirm(const std::string& from, const std::string& to) override;
    [[nodiscard]] Line parents(const std::string& commit) const override;
    [[nodiscard]] Line first_parents(const std::string& commit, const Line& known) const override;
    void expect(std::size_t builds) override;

    /// Adds the comparisons of the ends and of these changes to the job's result, and deletes what was saved.
    /// Returns the history, with what it took and what was passed over.
    History finish(const std::vector<Change>& changes);

private:
    struct Probed {
        HistoryBuilds::Built files;
        Subject examined;
        ServerSamples counted;
    };

    /// The two, ready to run side by side as base and head.
    std::pair<Subject, Subject> sides(const std::string& from, const std::string& to,
                                      const std::string& beside);
    Subject side(const std::string& commit, Side as, const std::set<fs::path>& taken);
    const Run& compared(const std::string& from, const std::string& to, const Rule& rule);
    [[nodiscard]] const Run* find_run(const std::string& from, const std::string& to) const;

    /// Returns whether both served. What it notes of them is dropped, as it concerns no figure of the result.
    bool attempt(const std::string& from, const std::string& to, const std::function<void()>& measure);
    void save() const;

    const CheckoutBuilder& builder_;
    BisectPlan plan_;
    Job& job_;
    Launcher& launcher_;
    HistoryBuilds builds_;
    fs::path saved_at_;
    Result so_far_;
    std::map<std::string, Probed> probed_;
    std::string preparing_;  ///< The commit that is being built or examined.
    std::optional<Clock::time_point> searching_since_;
    unsigned builds_before_search_ = 0;
};

}  // namespace layerbench
