#pragma once

#include <map>
#include <utility>

#include "loadgen/tally.hpp"

namespace layerbench {

/// Follows one side's strong ETags. Their form is a server's own affair, but one address must never have the
/// same tag for two contents: a client that holds the first would be told that it is still right.
class EntityTags {
public:
    /// The sample's route and path must say all that the content depends on.
    void add(const loadgen::Sample& sample);

    /// How often the content at an address has changed, and its tag has not.
    [[nodiscard]] unsigned stale() const { return stale_; }

    /// How often both have.
    [[nodiscard]] unsigned renewed() const { return renewed_; }

private:
    /// Their hashes.
    struct Tagged {
        std::size_t tag;
        std::size_t content;
    };

    using Address = std::pair<unsigned, std::size_t>;  ///< A route, and the hash of a path.

    std::map<Address, Tagged> latest_;
    unsigned stale_ = 0;
    unsigned renewed_ = 0;
};

}  // namespace layerbench
