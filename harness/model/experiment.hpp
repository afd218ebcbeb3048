#pragma once

#include <string>

namespace layerbench {

/// One entry of the journal.
struct Experiment {
    std::string date;
    std::string note;
    std::string verdict;  ///< A verdict's name, "ranked" or "invalid".
    std::string metric;
    std::string method;
    std::string decision;
    std::string why;
};

}  // namespace layerbench
