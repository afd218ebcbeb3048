#pragma once

#include "harness/model/profile.hpp"

// What `rank` is to choose among. Bad input throws UsageError.
namespace layerbench {

inline constexpr std::size_t most_candidates = 32;

struct Candidate {
    std::string name;
    ServerSpec server;    ///< Its command and its build have the varied values in them.
    Placeholders values;  ///< For its environment and its template.
};

/// From "NAME=CMD". Each has the rest of `shared`.
std::vector<Candidate> named_candidates(const std::vector<std::string>& texts, const ServerSpec& shared);

/// One for each combination of the values in "NAME=A,B,C", the last name varying fastest.
std::vector<Candidate> varied_candidates(const std::vector<std::string>& texts, const ServerSpec& shared);

}  // namespace layerbench
