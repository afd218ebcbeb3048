#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/analysis/replies/entity_tags.hpp"
#include "harness/analysis/replies/parts.hpp"
#include "harness/model/recording.hpp"
#include "harness/model/samples.hpp"
#include "harness/model/traffic.hpp"
#include "loadgen/tally.hpp"

namespace layerbench {

/// Holds head's replies against base's to the same requests. Times, ids and whatever writes have changed
/// differ by right. So a difference counts only in a place where a witness, which is another process of base,
/// always agreed with base.
class ReplyEvidence {
public:
    /// A route and a draw.
    using Request = std::pair<unsigned, std::uint64_t>;

    /// `first` are base's first replies to each route.
    ReplyEvidence(const Traffic& traffic, const std::vector<RouteReplies>& first);

    /// The two sides' samples may come in any order.
    void add(Side side, const loadgen::Sample& sample);

    /// What a witness should be asked. Nothing unless head differed often enough to be blamed.
    [[nodiscard]] std::vector<Request> questions() const;

    void add_witness(const loadgen::Sample& sample);

    /// As "to GET /items/7, its body's /price has 450 where base has 120".
    [[nodiscard]] std::optional<std::string> difference(const Redact& redact) const;

private:
    /// A header, a JSON value, or a word of a text.
    struct Value {
        std::string part;
        std::string text;
        std::string place;  ///< What it has in common with the like values of other replies.

        friend auto operator<=>(const Value&, const Value&) = default;
    };
    using Values = std::vector<Value>;  ///< Sorted.
    using Place = std::pair<unsigned, std::string>;

    /// A text is absent where a reply has no such value.
    struct Change {
        std::string part;
        std::optional<std::string> was;
        std::optional<std::string> is;
    };
    using Changes = std::map<std::string, Change>;  ///< The first at each place.

    /// A request that both sides answered.
    struct Case {
        loadgen::Sample base;
        Changes differences;  ///< In head's reply.
        bool is_witnessed = false;
    };

    /// A place that may hold a token, such as a request's id, which base makes afresh for each reply.
    struct Token {
        Change last;
        std::set<std::size_t> of_base;  ///< Hashes of its values.
        std::set<std::size_t> of_head;
        unsigned repeats_in_head = 0;
        int lead_of_unrelated = 0;  ///< Among base's values: those unlike the one before, less the others.
        bool is_fresh_in_base = true;
    };

    void follow_tokens(unsigned route, const Changes& changes);
    void compare(const loadgen::Sample& base, const loadgen::Sample& head);
    [[nodiscard]] Values values_of(const loadgen::Sample& sample) const;
    [[nodiscard]] Changes differences(const loadgen::Sample& base, const loadgen::Sample& other) const;
    static std::string describe(const loadgen::Sample& base, const std::string& place, const Change& change,
                                const Redact& redact);
    [[nodiscard]] bool names_one_resource(const loadgen::Sample& sample) const;
    [[nodiscard]] bool is_usable(const loadgen::Sample& sample) const;

    const Traffic& traffic_;
    std::vector<std::set<std::string, std::less<>>>
        landmarks_;  ///< By route: the words that every reply has.
    std::map<Request, std::pair<Side, loadgen::Sample>> unmatched_;
    std::size_t unmatched_bytes_ = 0;
    std::map<Request, Case> cases_;
    std::size_t case_bytes_ = 0;
    std::map<Place, unsigned> cases_at_;
    std::map<unsigned, std::deque<loadgen::Sample>>
        latest_;  ///< Of base, by route. They show what has drifted.
    std::set<Place> unsteady_;
    std::map<Place, Token> tokens_;
    EntityTags base_tags_;
    EntityTags head_tags_;
};

}  // namespace layerbench
