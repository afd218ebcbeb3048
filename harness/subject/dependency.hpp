#pragma once

#include <list>
#include <optional>
#include <string>

#include "harness/subject/probe_reader.hpp"
#include "harness/subject/problem_log.hpp"
#include "harness/system/progress.hpp"
#include "harness/system/tree.hpp"

namespace layerbench {

/// A process that the server needs, such as a database: started for the profile's measurements, or
/// found already running.
class Dependency {
public:
    /// Returns once it is ready, having added `{NAME.port}` and `{NAME.dir}` to `shared`.
    Dependency(std::string name, const DependencySpec& spec, const std::vector<int>& cpus,
               Placeholders& shared, const ProblemLog& problems);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Duration cpu() const { return tree_->usage().cpu; }

    void settle(Duration limit) const { tree_->settle(limit); }

    void read_probes(ProbeTotals& into) const { probe_reader_.read(into, name_); }
    /// Makes the run invalid if it has ended.
    void check_alive();

private:
    void start(const DependencySpec& spec, const std::vector<int>& cpus, Placeholders& shared);
    void find(const DependencySpec& spec);

    std::string name_;
    const ProblemLog& problems_;
    ProbeReader probe_reader_;
    std::optional<ScratchDir> folder_;
    std::optional<Process> process_;
    std::optional<ProcessTree> tree_;
};

/// All of a profile's dependencies.
class Dependencies {
public:
    /// Those that it starts run on `cpus`.
    Dependencies(const Profile& profile, const std::vector<int>& cpus, const ProblemLog& problems,
                 const Progress& progress);

    /// The placeholders that every command gets: the sweep's and the dependencies'.
    [[nodiscard]] const Placeholders& placeholders() const { return placeholders_; }

    /// The CPU time so far of each, or that since an earlier reading.
    [[nodiscard]] std::map<std::string, double> cpu_ns(const std::map<std::string, double>& since = {}) const;

    /// Waits a little for each to finish what it was asked, so that its clock is right and the next server
    /// does not pay for it.
    void settle() const;

    void read_probes(ProbeTotals& into) const;
    void check_alive();

private:
    Placeholders placeholders_;
    std::list<Dependency> all_;
};

}  // namespace layerbench
