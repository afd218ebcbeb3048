#pragma once

#include <string>
#include <vector>

#include "harness/subject/server.hpp"

namespace layerbench {

/// Runs a server under callgrind, and asks it what it has executed.
class Callgrind {
public:
    /// Throws Uncountable for a subject that it is known not to suit.
    explicit Callgrind(const Subject& subject);

    /// `by_line`: dumps give each instruction's address and file.
    [[nodiscard]] Instrument instrument(bool by_line = false) const;

    /// Each holds what one process has executed since the last time.
    std::vector<std::string> dumps(const ProcessTree& tree);

private:
    [[nodiscard]] std::string prefix_option() const;
    void ask_for_dump(pid_t process) const;

    ScratchDir folder_;
};

/// All the instructions in a whole dump.
double total_in_dump(std::string_view dump);

}  // namespace layerbench
