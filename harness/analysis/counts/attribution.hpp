#pragma once

#include <string_view>

#include "harness/model/count_samples.hpp"

// Tells the work that requests cause from the work that goes by the clock.
namespace layerbench {

/// How much of one source's work is a request's.
struct Attribution {
    double value = 0;
    double at_least = 0;
    double at_most = 0;
    bool follows_thirds = false;  ///< All that it did in the busy spell was the requests'.
    bool deferred = false;        ///< Some is done later, by a timer.
    double background = 0;        ///< Per second, with no requests.
};

using Spells = std::map<SpellName, Spell>;

/// In the order of the sources. A few stray events, as of a container that grew or of a first use, are left
/// out, unless all the sources' together come to something.
std::vector<Attribution> attribute(const std::vector<Source>& sources, const Spells& spells);

/// Whether it had a large excess too seldom to tell if that comes again, so that more requests are needed.
bool is_rare_and_large(const Source& source, const Spell& busy);

/// Whether a server makes more or fewer of this syscall according to how its threads are scheduled.
bool goes_by_scheduling(std::string_view syscall);

}  // namespace layerbench
