#pragma once

#include <cstdint>

#include "harness/model/result.hpp"

namespace layerbench {

/// How much dearer the planted server of a calibration is.
inline constexpr int planted_percent = 4;

/// Resamples two comparisons into many: the first of equal servers, the second of the planted one.
Calibration calibrate(const RunSamples& samples, std::uint64_t seed);

}  // namespace layerbench
