#pragma once

#include <map>
#include <vector>

#include "loadgen/protocol.hpp"

namespace layerbench {

/// A server's first replies to one route. An input is one choice of values for the variables, and has the
/// same number on every server.
struct RouteReplies {
    std::map<unsigned, std::vector<loadgen::Fetched>> by_input;

    [[nodiscard]] bool empty() const { return by_input.empty(); }
    [[nodiscard]] std::vector<loadgen::Fetched> all() const;

    /// The one whose length is nearest their mean. There must be one.
    [[nodiscard]] const loadgen::Fetched& typical() const;
};

}  // namespace layerbench
