#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/subject/probe_reader.hpp"
#include "harness/subject/problem_log.hpp"
#include "harness/system/container.hpp"
#include "harness/system/progress.hpp"
#include "harness/system/tree.hpp"

namespace layerbench {

class Dependencies;

/// A process that the server needs, such as a database: started for the profile's measurements, or
/// found already running.
class Dependency {
public:
    /// Returns once it is ready. It may use those that are there `earlier`.
    Dependency(std::string name, DependencySpec spec, const std::vector<int>& cpus,
               const Dependencies& earlier, ProblemLog& problems);

    /// `{NAME.address}`, `{NAME.port}` and `{NAME.dir}`.
    [[nodiscard]] const Placeholders& placeholders() const { return placeholders_; }

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] const DependencySpec& spec() const { return spec_; }

    /// Whether the host's loopback is the only way to it.
    [[nodiscard]] bool is_on_host() const {
        return !spec_.runs_once && (!container_ || container_->own_network() == 0);
    }

    [[nodiscard]] Duration cpu() const { return tree_->usage().cpu; }

    void settle(Duration limit) const { tree_->settle(limit); }

    void read_probes(ProbeTotals& into) const { probe_reader_.read(into, name_); }
    /// Makes the run invalid if it has ended.
    void check_alive();

private:
    void start(const std::vector<int>& cpus, const Dependencies& earlier);
    void start_container(const Launch& launch, const Dependencies& earlier, const Placeholders& values);
    void find();
    [[nodiscard]] bool is_ready(const Placeholders& values, Duration waited);

    std::string name_;
    DependencySpec spec_;
    ProblemLog& problems_;
    std::optional<std::uint16_t> inner_port_;  ///< On which it is to listen, where that is known.
    Placeholders placeholders_;
    ProbeReader probe_reader_;
    std::optional<ScratchDir> folder_;
    std::optional<Container> container_;
    std::optional<Process> process_;
    std::optional<ProcessTree> tree_;
};

/// An instance of each of a profile's dependencies.
class Dependencies {
public:
    /// Those that it starts run on `cpus`. It shares with `first` those of which there can be only one.
    Dependencies(const Profile& profile, const std::vector<int>& cpus, ProblemLog& problems,
                 const Progress& progress, const Dependencies* first = nullptr);

    /// The placeholders that every command gets: the sweep's and the dependencies'.
    [[nodiscard]] const Placeholders& placeholders() const { return placeholders_; }

    /// For the volumes that they share with each other, or with the server.
    [[nodiscard]] const fs::path& folder() const { return folder_.path(); }

    /// What lets a container find each by its name.
    [[nodiscard]] std::vector<std::string> host_options() const;

    /// Whether a container with these settings reaches any of them through the host's loopback.
    [[nodiscard]] bool are_on_host_for(const std::string& settings) const;

    [[nodiscard]] bool names_port_of(const std::string& name) const {
        return has_placeholder(settings_, name + ".port");
    }

    /// Whether some command takes this one's port to be on the host's loopback.
    [[nodiscard]] bool wants_published(const std::string& name) const;

    /// The CPU time so far of each, or that since an earlier reading.
    [[nodiscard]] std::map<std::string, double> cpu_ns(const std::map<std::string, double>& since = {}) const;

    /// Waits a little for each to finish what it was asked, so that its clock is right and the next server
    /// does not pay for it.
    void settle() const;

    void read_probes(ProbeTotals& into) const;
    void check_alive();

private:
    Placeholders placeholders_;
    ScratchDir folder_;
    std::string settings_;  ///< All the texts that may name them.
    std::vector<std::shared_ptr<Dependency>> all_;
};

}  // namespace layerbench
