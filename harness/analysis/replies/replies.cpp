#include "harness/analysis/replies/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace layerbench {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t longest_body_compared_under_load = 4096;

/// Reads one side's texts word by word, in step.
class WordReader {
public:
    explicit WordReader(const Texts& texts) : rest_{texts.begin(), texts.end()} {}

    [[nodiscard]] bool ended() const { return std::ranges::all_of(rest_, &std::string_view::empty); }
    [[nodiscard]] bool lost_step() const { return lost_step_; }
    [[nodiscard]] std::string_view upcoming() const { return rest_.front(); }

    /// The next word, if all agree on it.
    std::optional<std::string_view> next() {
        std::set<std::string_view> words;
        for (std::string_view& text : rest_) words.insert(next_word(text));
        if (words.size() == 1) return *words.begin();
        // One id for another keeps the texts in step. Other punctuation, or an early end, does not.
        lost_step_ = std::ranges::any_of(
            words, [](std::string_view word) { return word.empty() || !is_alphanumeric(word); });
        return std::nullopt;
    }

private:
    std::vector<std::string_view> rest_;
    bool lost_step_ = false;
};

std::pair<std::size_t, std::size_t> length_range(const Texts& texts) {
    const auto [shortest, longest] = std::ranges::minmax_element(texts, {}, &std::string::size);
    return {shortest->size(), longest->size()};
}

/// A word that each of `others` has more often than any of `texts`. It needs the texts to be in no step.
std::optional<std::string_view> word_missing_from(const Texts& texts, const Texts& others) {
    auto needed = word_counts(others.front());
    // Short ones recur by chance, as pieces of a token.
    std::erase_if(needed, [](const auto& entry) { return entry.first.size() < 3; });
    for (const std::string& other : others) {
        auto counts = word_counts(other);
        for (auto& [word, count] : needed) count = std::min(count, counts[word]);
    }
    for (const std::string& text : texts) {
        auto counts = word_counts(text);
        std::erase_if(needed, [&](const auto& entry) { return counts[entry.first] >= entry.second; });
    }
    return needed.empty() ? std::nullopt : std::optional{needed.begin()->first.substr(0, 40)};
}

/// The rest of a JSON string brings its closing quote along.
std::string in_quotes(std::string_view excerpt) {
    const bool is_closed = excerpt.size() > 1 && excerpt.find('"') == excerpt.size() - 1;
    return fmt::format("\"{}{}", excerpt, is_closed ? "" : "\"");
}

std::optional<std::string> text_difference(const Texts& base, const Texts& head) {
    WordReader from{base};
    WordReader to{head};
    while (!from.ended() || !to.ended()) {
        const std::string_view was = from.upcoming().substr(0, 40);
        const std::string_view is = to.upcoming().substr(0, 40);
        const auto base_word = from.next();
        const auto head_word = to.next();
        if (from.lost_step() || to.lost_step()) {
            const auto [base_min, base_max] = length_range(base);
            const auto [head_min, head_max] = length_range(head);
            const std::size_t slack = base_max - base_min + head_max - head_min + 2;
            if (head_min > base_max + slack || base_min > head_max + slack)
                return fmt::format("is about {} bytes long, not {}", head_max, base_max);
            if (const auto word = word_missing_from(head, base)) return fmt::format("lacks \"{}\"", *word);
            if (const auto word = word_missing_from(base, head)) return fmt::format("adds \"{}\"", *word);
            return std::nullopt;
        }
        const bool differs = base_word && head_word ? *base_word != *head_word : was.empty() || is.empty();
        if (differs) return fmt::format("has {} where base has {}", in_quotes(is), in_quotes(was));
    }
    return std::nullopt;
}

std::map<std::string, Texts> parts_of_all(const std::vector<loadgen::Fetched>& replies,
                                          const Redact& redact) {
    std::map<std::string, Texts> all;
    for (const loadgen::Fetched& fetched : replies) {
        for (auto& [name, text] : parts_of(fetched.reply, redact)) all[name].push_back(std::move(text));
    }
    return all;
}

/// The reply's parts, and the words in its body that have no digit.
std::set<std::string> features_of(const loadgen::Reply& reply, bool with_body, const Redact& redact) {
    std::set<std::string> features;
    for (const auto& [name, text] : parts_of(reply, redact)) {
        const bool is_header = is_header_part(name);
        if (is_header || with_body) features.insert("the " + name);
        if (is_header || !with_body) continue;
        for (const auto& [word, count] : word_counts(text)) {
            if (!has_digit(word))
                features.insert(fmt::format("the word \"{}\" in the {}", word.substr(0, 40), name));
        }
    }
    return features;
}

/// A number may be an id or a time, which later replies change.
bool holds_number(const loadgen::Reply& reply) {
    if (!reply.is_grpc) return has_digit(reply.content());
    return std::ranges::any_of(parts_of(reply), [](const auto& part) {
        return !is_header_part(part.first) && has_digit(part.second);
    });
}

}  // namespace

loadgen::Expectation expectation_from(const std::vector<loadgen::Fetched>& replies, const ExpectSpec& expect,
                                      loadgen::Expectation stated) {
    loadgen::Expectation expectation = std::move(stated);
    expectation.status = replies.back().reply.status;
    if (expect.body_varies) return expectation;
    const loadgen::Reply& last = replies.back().reply;
    const std::string& body = last.content();
    const bool fixed = !holds_number(last) && std::ranges::all_of(replies, [&](const auto& fetched) {
        return fetched.reply.content() == body;
    });
    const auto [shortest, longest] =
        std::ranges::minmax_element(replies, {}, [](const auto& f) { return f.reply.body_bytes; });
    const std::uint64_t min = shortest->reply.body_bytes;
    const std::uint64_t max = longest->reply.body_bytes;
    const std::uint64_t slack =
        fixed && !last.decoded ? 0 : std::max<std::uint64_t>(24, max / 10) + 2 * (max - min);
    expectation.min_body_bytes = min - std::min(slack, min / 2);
    expectation.max_body_bytes = max + slack;
    if (fixed && body.size() <= longest_body_compared_under_load) expectation.body = body;
    return expectation;
}

std::vector<loadgen::Expectation> expectations_from(const std::vector<RouteReplies>& replies,
                                                    const Traffic& traffic,
                                                    const loadgen::Scenario& scenario) {
    const bool only_reads =
        !scenario.keeps_cookies && std::ranges::all_of(traffic.routes, [](const RouteSpec& route) {
            return route.request.method == "GET" || route.request.method == "HEAD";
        });
    std::vector<loadgen::Expectation> expectations;
    for (std::size_t index = 0; index < scenario.routes.size(); ++index) {
        const loadgen::Route& route = scenario.routes[index];
        const ExpectSpec& expect = traffic.routes[index].expect;
        const std::vector<loadgen::Fetched> own = replies[index].all();
        loadgen::Expectation& expectation = expectations.emplace_back(route.expectation);
        if (own.empty() || expectation.is_failure(own.back().reply.status)) continue;
        if (scenario.is_one_request() || (only_reads && !route.request.has(loadgen::Slot::Kind::variable))) {
            expectation = expectation_from(own, expect, expectation);
        } else if (!expect.body_varies && std::ranges::none_of(own, [](const loadgen::Fetched& fetched) {
                       return fetched.reply.body_bytes == 0;
                   })) {
            expectation.min_body_bytes = 1;
        }
    }
    return expectations;
}

std::set<std::string> varying_places(const RouteReplies& replies) {
    std::set<std::string> places;
    for (const auto& [input, own] : replies.by_input) {
        for (const auto& [name, texts] : parts_of_all(own, unredacted)) {
            const bool varies = std::ranges::count(texts, texts.front()) < std::ssize(own);
            if (varies && name.starts_with("body's ")) places.insert(without_indices(name));
        }
    }
    return places;
}

std::optional<std::string> reply_difference(const std::vector<loadgen::Fetched>& base,
                                            const std::vector<loadgen::Fetched>& head, const Redact& redact,
                                            const std::set<std::string>& excused) {
    if (base.back().reply.status != head.back().reply.status) {
        return fmt::format("its status is {}, not {}", head.back().reply.status, base.back().reply.status);
    }
    const auto from = parts_of_all(base, redact);
    const auto to = parts_of_all(head, redact);
    for (const auto& [name, texts] : from) {
        // A part that only some replies have, such as the tail of a list, varies as a whole.
        if (texts.size() < base.size() || excused.contains(without_indices(name))) continue;
        if (!to.contains(name)) return "it lacks the " + name;
        if (to.at(name).size() < head.size()) continue;
        if (const auto difference = text_difference(texts, to.at(name)))
            return fmt::format("its {} {}", name, *difference);
    }
    for (const auto& [name, texts] : to) {
        if (!from.contains(name) && texts.size() == head.size() && !excused.contains(without_indices(name)))
            return "it adds the " + name;
    }
    return std::nullopt;
}

ReplyShape::ReplyShape(const std::vector<loadgen::Fetched>& first, const ExpectSpec& expect, Redact redact)
    : with_body_{!expect.body_varies},
      redact_{std::move(redact)},
      features_{features_of(first.at(0).reply, with_body_, redact_)} {
    for (const loadgen::Fetched& fetched : first) {
        const std::set<std::string> own = features_of(fetched.reply, with_body_, redact_);
        std::erase_if(features_, [&](const std::string& feature) { return !own.contains(feature); });
    }
}

void ReplyShape::add_parts_of(const std::vector<loadgen::Fetched>& others) {
    for (const auto& [name, texts] : parts_of_all(others, redact_)) {
        if (texts.size() == others.size() && (with_body_ || is_header_part(name)))
            features_.insert("the " + name);
    }
}

std::optional<std::string> ReplyShape::lacking_in(const loadgen::Reply& reply) const {
    const std::set<std::string> own = features_of(reply, with_body_, redact_);
    for (const std::string& feature : features_) {
        if (!own.contains(feature)) return feature;
    }
    return std::nullopt;
}

}  // namespace layerbench
