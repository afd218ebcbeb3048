#include "harness/model/recording.hpp"

#include <algorithm>
#include <cmath>

namespace layerbench {

std::vector<loadgen::Fetched> RouteReplies::all() const {
    std::vector<loadgen::Fetched> replies;
    for (const auto& [input, own] : by_input) replies.insert(replies.end(), own.begin(), own.end());
    return replies;
}

const loadgen::Fetched& RouteReplies::typical() const {
    std::vector<const loadgen::Fetched*> replies;
    double total = 0;
    for (const auto& [input, own] : by_input) {
        for (const loadgen::Fetched& fetched : own)
            total += static_cast<double>(replies.emplace_back(&fetched)->raw.size());
    }
    std::ranges::reverse(replies);  // Of equals, the last is the warmest.
    const double mean = total / static_cast<double>(replies.size());
    return *std::ranges::min(replies, {}, [mean](const loadgen::Fetched* fetched) {
        return std::abs(static_cast<double>(fetched->raw.size()) - mean);
    });
}

}  // namespace layerbench
