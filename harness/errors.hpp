#pragma once

#include <stdexcept>
#include <string>

#include "harness/result/problem.hpp"

namespace layerbench {

enum class ExitCode { ok = 0, worse = 1, usage = 2, invalid = 3, inconclusive = 4, harness_failed = 5 };

/// Bad usage or input. The message names the cause and the remedy.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A build or a server failed, or did not do the work.
class InvalidRun : public std::runtime_error {
public:
    explicit InvalidRun(Problem cause) : std::runtime_error{cause.message}, problem{std::move(cause)} {}

    Problem problem;
};

}  // namespace layerbench
