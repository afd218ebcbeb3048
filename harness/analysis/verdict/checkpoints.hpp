#pragma once

#include <cstddef>
#include <vector>

// Repeated confidence intervals (Jennison and Turnbull, 1989) on Pocock's (1977) boundary: look at
// the data only at sizes fixed beforehand, and widen every interval alike, by just enough that all
// of them hold the truth together. Stopping at any of these checkpoints then does no harm.
namespace layerbench {

struct Checkpoints {
    std::vector<std::size_t> at;  ///< Numbers of pairs, rising.
    double z = 0;                 ///< In place of the normal quantile, at every checkpoint.
};

/// The constant that a standardized running mean passes, at any of these sizes, with chance `alpha`.
double pocock_boundary(const std::vector<std::size_t>& at, double alpha);

/// Checkpoints for a comparison that has time for about `expected_pairs`, with room for half as many again.
/// One falls at `wanted`, unless that is before the first.
Checkpoints plan_checkpoints(std::size_t expected_pairs, double alpha, std::size_t wanted = 0);

}  // namespace layerbench
