#pragma once

#include "harness/model/rotations.hpp"

// Telling whether base and head change each other's cost, as through a database that both use.
namespace layerbench {

/// Roughly what a request costs one server. Zero where that is not known.
struct RoughCost {
    double cpu_ns = 0;
    double latency_us = 0;
};

struct RoughCosts {
    RoughCost base;
    RoughCost head;
};

RoughCost rough_cost_in(const RotationSamples& rotation);

/// Each cost at its lowest, which is the nearest to a calm host's.
RoughCosts least_of(const RoughCosts& one, const RoughCosts& other);

/// Whether head ÷ base is several times larger in one than in the other. The host moves both sides alike.
bool disagree(const RoughCosts& one, const RoughCosts& other);

bool is_several_times(const RoughCost& cost, const RoughCost& other);

}  // namespace layerbench
