#pragma once

#include <list>
#include <random>
#include <string>

#include "harness/profile/placeholders.hpp"
#include "harness/profile/wire.hpp"
#include "harness/progress.hpp"
#include "harness/system/cpus.hpp"
#include "harness/trial/peephole.hpp"

namespace layerbench {

class RemoteGenerators;

/// What one command's trials share.
struct Job {
    Result result;
    Progress progress;
    std::mt19937_64 random;
    Secrets secrets;  ///< Of every profile: a server may log one that another profile sends.
    std::shared_ptr<RemoteGenerators> generators;
};

/// As far as the profile alone settles them.
Conditions conditions_of(const Profile& profile);

/// Whether this much CPU time kept that many CPUs as good as full.
bool is_saturated(Duration cpu, Duration wall, std::size_t cpus);

class Dependency;

/// One profile made ready for trials: its request on the wire, its CPUs, its dependencies running.
class Bench {
public:
    Bench(Profile chosen, Job& owner);
    Bench(Bench&&) = delete;
    ~Bench();

    /// Refuses what `Bench{profile}` would, without starting anything.
    static void check(const Profile& profile);

    [[nodiscard]] Conditions conditions() const;

    /// The profile's load, with no expectation yet.
    [[nodiscard]] loadgen::Workload workload() const;

    /// Whether a generator with this many threads, this busy, was the limit.
    [[nodiscard]] bool is_client_bound(Duration cpu, Duration wall, unsigned threads) const;

    /// The placeholders that every command gets: the sweep's and the dependencies'.
    [[nodiscard]] const Placeholders& placeholders() const { return placeholders_; }

    /// The CPU time so far of each dependency, or that since an earlier reading.
    [[nodiscard]] std::map<std::string, double> dependency_cpu_ns(
        const std::map<std::string, double>& since = {}) const;

    void check_dependencies() const;
    /// What a subject and the dependencies say of themselves now.
    [[nodiscard]] Published published(const Peephole& subject) const;

    void stage(const std::string& name) const;
    void note(ProblemCode code, const std::string& server, const std::string& message) const;

    /// Makes the run invalid.
    [[noreturn]] void fail(ProblemCode code, const std::string& server, const std::string& message,
                           std::string_view output = {}) const;

    const Profile profile;
    Job& job;
    const loadgen::Request request;
    const Placement cpus;
    const unsigned load_threads;

private:
    Placeholders placeholders_;
    mutable std::list<Dependency> dependencies_;  ///< Asking after a process takes in its news.
};

}  // namespace layerbench
