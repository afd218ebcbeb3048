#pragma once

#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// Milliseconds from the clearing of the fault until failures stay below a twentieth of the way from
/// their usual rate to the fault's. Absent, with the reason, if the trial does not show that.
Figure recovery_time(const Recovery& trial);

/// The median over the trials. One that gave no time withholds the figure: the rest are the lucky ones.
Figure recovery_time(const std::vector<Recovery>& trials);

}  // namespace layerbench
