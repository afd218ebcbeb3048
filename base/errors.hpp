#pragma once

#include <stdexcept>

namespace layerbench {

/// Bad usage or input. The message names the cause and the remedy.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace layerbench
