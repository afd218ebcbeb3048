#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/analysis/replies/parts.hpp"
#include "harness/model/profile.hpp"
#include "harness/model/recording.hpp"

namespace layerbench {

/// What later replies must look like, given the first few and what the profile states: the same status, and
/// the same body, with room for ids and times wherever the body has digits or was seen to vary.
loadgen::Expectation expectation_from(const std::vector<loadgen::Fetched>& replies, const ExpectSpec& expect,
                                      loadgen::Expectation stated = {});

/// The same for each route. Where a variable, a login or a write can change a reply, a few tell nothing of
/// its length, so it only must not be empty.
std::vector<loadgen::Expectation> expectations_from(const std::vector<RouteReplies>& replies,
                                                    const Traffic& traffic,
                                                    const loadgen::Scenario& scenario);

/// The JSON values, `without_indices`, in which some of a route's replies to one input differ.
std::set<std::string> varying_places(const RouteReplies& replies);

/// How head's reply differs from base's, beyond what varies among one side's own replies, and the `excused`
/// places. JSON and gRPC are compared by structure.
std::optional<std::string> reply_difference(const std::vector<loadgen::Fetched>& base,
                                            const std::vector<loadgen::Fetched>& head, const Redact& redact,
                                            const std::set<std::string>& excused = {});

/// What all of a server's first replies have: headers, JSON members, and words without digits. Ids and times
/// may change as they will.
class ReplyShape {
public:
    ReplyShape(const std::vector<loadgen::Fetched>& first, const ExpectSpec& expect, Redact redact);

    /// Adds the headers and JSON members that all of another server's first replies have.
    void add_parts_of(const std::vector<loadgen::Fetched>& others);

    /// Something of the shape that a later reply lacks, such as "the header etag".
    [[nodiscard]] std::optional<std::string> lacking_in(const loadgen::Reply& reply) const;

private:
    bool with_body_;
    Redact redact_;
    std::set<std::string> features_;
};

}  // namespace layerbench
