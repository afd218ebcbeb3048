#pragma once

#include <random>

#include "harness/load/load_sources.hpp"
#include "harness/model/rule.hpp"
#include "harness/subject/launcher.hpp"

namespace layerbench {

struct SearchPlan {
    const Rule& rule;
    Conditions conditions;
    Clock::time_point deadline;  ///< No round starts that would end after it. The first gets a little longer.
    Duration unbroken{0};  ///< The length of a long run. The first of each side ends by the deadline too.
};

/// Searches for the capacity of one examined subject, or of base and head, which then alternate at each rate.
std::vector<Search> search_capacity(Launcher& launcher, LoadSources& sources,
                                    const std::vector<const Subject*>& subjects, const SearchPlan& plan,
                                    Progress& progress, std::mt19937_64& random);

}  // namespace layerbench
