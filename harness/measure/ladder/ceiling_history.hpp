#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

/// The ceiling's req/s in earlier runs on this host with this load. It reveals a slowdown that the
/// kernel does not report, such as a neighbour on the same physical core.
class CeilingHistory {
public:
    CeilingHistory(const Host& host, const Toolchain& toolchain, const Conditions& conditions,
                   std::size_t reply_bytes, const std::optional<TlsFacts>& tls);

    /// Says so if the turn came in below half of the established rate; otherwise empty.
    [[nodiscard]] std::string shortfall(const Turn& turn) const;

    /// Saves the median of these turns for later runs, if the cache can be written.
    void add(const std::vector<Turn>& clean) const;

private:
    fs::path file_;
    std::vector<double> rates_;
};

}  // namespace layerbench
