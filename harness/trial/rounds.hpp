#pragma once

#include <vector>

#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"

namespace layerbench {

struct Contestant {
    const Subject& subject;
    Duration warmup;
    std::vector<Turn>& turns;  ///< Receives every attempt, the dropped ones too.
};

inline unsigned most_rounds(unsigned repeats) {
    return repeats + (repeats + 1) / 2;
}

/// Takes turns in rounds, each in a new order. A round with a contaminated turn is made up for, up
/// to half as many again. `beast` is also held against its established rate on this host.
void take_rounds(const Bench& bench, const std::vector<Contestant>& contestants,
                 const Conditions& conditions);

}  // namespace layerbench
