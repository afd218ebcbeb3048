#pragma once

#include <cstdint>

#include "harness/model/result.hpp"

namespace layerbench {

/// How much dearer the planted server of a calibration is.
inline constexpr int planted_percent = 4;

/// Resamples the rotations of two comparisons into many: the first of equal servers, the second of the
/// planted one.
Calibration calibrate(const Run& run, std::uint64_t seed);

}  // namespace layerbench
