#pragma once

#include <string>
#include <vector>

#include "harness/model/figures.hpp"

// What a search through commits finds besides its changes. Commits are named by their full ids. Member names
// are the keys of the JSON result.
namespace layerbench {

struct Trailer {
    std::string commit;
    std::string value;
};

/// A cost that a commit's trailer accepts.
struct Acceptance {
    Metric metric;
    double amount = 0;
    bool is_share = false;  ///< Of base's figure. Otherwise it is in the metric's own unit.
    std::string commit;
    std::string text;  ///< As it was written.
};

/// The commits after `from`, up to `to`, and what they changed together.
struct CommitRange {
    std::string from;
    std::string to;
    Contrasts metrics;
    std::size_t commits = 0;
};

/// A commit that was measured, on the way from the old end to the new.
struct CommitLevel {
    std::string commit;
    std::size_t place = 0;  ///< The old end's is zero.
    double cpu_ratio = 1;   ///< To the old end's CPU per request.
};

struct SkippedCommit {
    std::string commit;
    std::string subject;
    std::string reason;
};

struct History {
    std::string old_commit;
    std::string new_commit;
    std::size_t commits = 0;  ///< After the old end, along first parents.
    unsigned builds = 0;
    double building_s = 0;
    std::vector<CommitLevel> levels;
    Contrasts drift;                           ///< What the changes leave over of that between the ends.
    std::vector<CommitRange> drift_stretches;  ///< Where that of CPU built up.
    std::size_t longest_unsplit = 0;           ///< The most commits between two that were measured.
    std::vector<SkippedCommit> skipped;
    std::vector<SkippedCommit> unconfirmed;  ///< Suspects whose own comparison was inconclusive.
    std::map<std::string, Contrasts>
        looks;  ///< Only while the search is unfinished: what it has seen so far.
};

}  // namespace layerbench
