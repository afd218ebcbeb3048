#pragma once

#include <set>

#include "harness/model/result.hpp"

// Which commits to measure, and what follows from that. It builds and measures nothing itself.
namespace layerbench {

/// Commits, each after its first parent.
using Line = std::vector<std::string>;

/// What one search follows through the commits.
struct Signal {
    std::set<Metric> metrics;
    std::string route;     ///< Empty for the whole load.
    bool is_dear = false;  ///< A reading takes seconds.
};

/// Builds and measures for a search. Its answers are absent where a commit does not build or serve.
class Prober {
public:
    Prober() = default;
    Prober(Prober&&) = delete;
    virtual ~Prober() = default;

    /// The signal's rows, measured briefly. `beside`, if not empty, will be compared with one of the two
    /// next.
    virtual std::optional<Contrasts> look(const std::string& from, const std::string& to,
                                          const Signal& signal, const std::string& beside) = 0;

    /// A whole comparison in fresh processes, with its cause.
    virtual std::optional<Change> confirm(const std::string& from, const std::string& to) = 0;

    [[nodiscard]] virtual Line parents(const std::string& commit) const = 0;

    /// The commit and its first parents, oldest first, less the ancestors of `known`.
    [[nodiscard]] virtual Line first_parents(const std::string& commit, const Line& known) const = 0;

    /// About so many more commits are to be built.
    virtual void expect(std::size_t builds) = 0;
};

struct Bisected {
    std::vector<Change> changes;
    std::vector<CommitLevel> levels;
};

/// Finds the commits of the line at which something moved. `ends` compares its last with its first.
Bisected bisect(const Line& line, const Comparison& ends, Prober& prober);

}  // namespace layerbench
