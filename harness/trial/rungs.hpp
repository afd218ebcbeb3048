#pragma once

#include <string>
#include <vector>

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

/// The profile's subject, and controls that replay its reply, all examined.
class Rungs {
public:
    /// `names` may be in any order; the rungs come in the ladder's. "app" is always among them.
    Rungs(const Bench& bench, const std::vector<std::string>& names);

    [[nodiscard]] const std::vector<Subject>& all() const { return rungs_; }
    [[nodiscard]] const Subject& operator[](const std::string& name) const;

private:
    std::optional<Controls> controls_;
    std::vector<Subject> rungs_;
};

/// The start of a server's entry in the result.
ServerResult describe(const Subject& subject);

}  // namespace layerbench
