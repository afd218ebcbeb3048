#pragma once

#include <optional>
#include <string>

#include "harness/system/tree.hpp"
#include "harness/trial/bench.hpp"

namespace layerbench {

/// A process that the server needs, such as a database: started for the profile's trials, or
/// found already running.
class Dependency {
public:
    /// Returns once it is ready, having added `{NAME.port}` and `{NAME.dir}` to `shared`.
    Dependency(const Bench& bench, std::string name, const DependencySpec& spec, Placeholders& shared);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Duration cpu() const { return tree_->usage().cpu; }

    void read_probes(Published& into) const { peephole_.read(into, name_); }
    /// Makes the run invalid if it has ended.
    void check_alive(const Bench& bench);

private:
    void start(const Bench& bench, const DependencySpec& spec, Placeholders& shared);
    void find(const Bench& bench, const DependencySpec& spec);

    std::string name_;
    Peephole peephole_;
    std::optional<ScratchDir> folder_;
    std::optional<Process> process_;
    std::optional<ProcessTree> tree_;
};

}  // namespace layerbench
