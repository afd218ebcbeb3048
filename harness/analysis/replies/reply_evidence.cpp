#include "harness/analysis/replies/reply_evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/content.hpp"

namespace layerbench {
namespace {

/// Where a value varies by chance, the witness sides with base half of the time. So it must do that so often,
/// and never once the opposite.
constexpr unsigned cases_to_blame = 8;
constexpr unsigned most_cases_at_a_place = 3 * cases_to_blame;
constexpr std::size_t latest_kept = 16;
constexpr std::size_t most_tokens_kept = 4096;
constexpr std::size_t most_kept_bytes = std::size_t{16} << 20;

std::size_t weight_of(const loadgen::Sample& sample) {
    return sample.reply.body.size() + sample.reply.content().size() + 1024;
}

/// Two readings of a clock or a counter share most of their characters.
bool are_unrelated(std::string_view one, std::string_view other) {
    constexpr unsigned fewest_unlike = 12;
    unsigned unlike = 0;
    for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) unlike += one[i] == other[i] ? 0 : 1;
    return unlike >= fewest_unlike;
}

/// A word may be a piece of a secret, which only shows as such in the whole text.
bool is_safe_to_show(std::string_view word, const std::string& redacted_text) {
    return (word.size() < 6 && word.find_first_not_of("0123456789") == std::string_view::npos) ||
           word_counts(redacted_text).contains(word);
}

}  // namespace

ReplyEvidence::ReplyEvidence(const Traffic& traffic, const std::vector<RouteReplies>& first)
    : traffic_{traffic}, landmarks_(first.size()) {
    for (std::size_t route = 0; route < first.size(); ++route) {
        const std::vector<loadgen::Fetched> replies = first[route].all();
        std::map<std::string_view, std::size_t> replies_with;
        for (const loadgen::Fetched& fetched : replies) {
            for (const auto& [word, count] : word_counts(fetched.reply.content())) ++replies_with[word];
        }
        for (const auto& [word, count] : replies_with) {
            if (count == replies.size() && word.size() > 2 && !has_digit(word))
                landmarks_[route].emplace(word);
        }
    }
}

bool ReplyEvidence::is_usable(const loadgen::Sample& sample) const {
    return std::ranges::count(traffic_.routes.at(sample.route).expect.failures, sample.reply.status) == 0;
}

/// A sample's path lacks captures, sequence numbers and the values of files. Nor does it say who asked.
bool ReplyEvidence::names_one_resource(const loadgen::Sample& sample) const {
    const auto varies = [](const loadgen::Header& header) {
        return header.value.find('{') != std::string::npos;
    };
    return std::ranges::count(traffic_.routes, loadgen::Route::Role::login, &RouteSpec::role) == 0 &&
           sample.request.find_first_of("{*") == std::string::npos &&
           std::ranges::none_of(traffic_.routes[sample.route].request.headers, varies);
}

void ReplyEvidence::add(Side side, const loadgen::Sample& sample) {
    if (!is_usable(sample)) return;
    if (names_one_resource(sample)) (side == Side::base ? base_tags_ : head_tags_).add(sample);
    const Request request{sample.route, sample.draw};
    if (const auto other = unmatched_.find(request);
        other != unmatched_.end() && other->second.first != side) {
        const loadgen::Sample& earlier = other->second.second;
        side == Side::base ? compare(sample, earlier) : compare(earlier, sample);
        unmatched_bytes_ -= weight_of(earlier);
        unmatched_.erase(other);
        return;
    }
    if (unmatched_bytes_ > most_kept_bytes) {
        unmatched_.clear();
        unmatched_bytes_ = 0;
    }
    if (unmatched_.try_emplace(request, side, sample).second) unmatched_bytes_ += weight_of(sample);
}

void ReplyEvidence::follow_tokens(unsigned route, const Changes& changes) {
    for (const auto& [place, how] : changes) {
        if (!how.was || !how.is) continue;
        Token& token = tokens_[{route, place}];
        if (!token.is_fresh_in_base) continue;
        if (token.of_base.size() == most_tokens_kept) {
            token.of_base.clear();
            token.of_head.clear();
        }
        const std::hash<std::string> hash;
        token.is_fresh_in_base = token.of_base.insert(hash(*how.was)).second;
        if (token.last.was) token.lead_of_unrelated += are_unrelated(*how.was, *token.last.was) ? 1 : -1;
        token.repeats_in_head += token.of_head.insert(hash(*how.is)).second ? 0 : 1;
        token.last = how;
    }
}

void ReplyEvidence::compare(const loadgen::Sample& base, const loadgen::Sample& head) {
    std::deque<loadgen::Sample>& latest = latest_[base.route];
    latest.push_back(base);
    while (latest.size() > 1 &&
           (latest.size() > latest_kept || latest.size() * weight_of(base) > most_kept_bytes))
        latest.pop_front();

    auto found = differences(base, head);
    follow_tokens(base.route, found);
    const auto is_wanted = [&](const auto& at) {
        return cases_at_[{base.route, at.first}] < most_cases_at_a_place;
    };
    if (case_bytes_ > 4 * most_kept_bytes || std::ranges::none_of(found, is_wanted)) return;
    for (const auto& [place, how] : found) ++cases_at_[{base.route, place}];
    case_bytes_ += weight_of(base);
    cases_.try_emplace({base.route, base.draw}, Case{base, std::move(found)});
}

/// A word of a text has the place of the last landmark before it, so a token of any length moves no other.
ReplyEvidence::Values ReplyEvidence::values_of(const loadgen::Sample& sample) const {
    Values values{{"status", std::to_string(sample.reply.status), "status"}};
    for (auto& [part, text] : parts_of(sample.reply)) {
        if (!is_header_part(part) && traffic_.routes[sample.route].expect.body_varies) continue;
        if (part != "body") {
            values.push_back({part, std::move(text), sample.reply.is_grpc ? part : without_indices(part)});
            continue;
        }
        std::string landmark;
        for (std::string_view rest = text; !rest.empty();) {
            const std::string_view word = next_word(rest);
            if (!is_alphanumeric(word)) continue;
            if (landmarks_.at(sample.route).contains(word)) landmark = word;
            const std::string where =
                landmark.empty() || landmark == word ? part : "body, after \"" + landmark + "\",";
            values.push_back({where, std::string{word}, landmark});
        }
    }
    std::ranges::sort(values);
    return values;
}

ReplyEvidence::Changes ReplyEvidence::differences(const loadgen::Sample& base,
                                                  const loadgen::Sample& other) const {
    if (base.reply.status == other.reply.status && base.reply.headers == other.reply.headers &&
        base.reply.body == other.reply.body)
        return {};
    const Values was = values_of(base);
    const Values is = values_of(other);
    Values lost;
    Values gained;
    std::ranges::set_difference(was, is, std::back_inserter(lost));
    std::ranges::set_difference(is, was, std::back_inserter(gained));
    Changes found;
    for (const Value& value : lost) {
        const auto instead = std::ranges::lower_bound(gained, value.part, {}, &Value::part);
        const bool is_replaced = instead != gained.end() && instead->part == value.part;
        found.try_emplace(value.place, Change{value.part, value.text,
                                              is_replaced ? std::optional{instead->text} : std::nullopt});
    }
    for (const Value& value : gained)
        found.try_emplace(value.place, Change{value.part, std::nullopt, value.text});
    return found;
}

std::vector<ReplyEvidence::Request> ReplyEvidence::questions() const {
    const auto is_open = [&](const auto& at) {
        return at.second >= cases_to_blame && !unsteady_.contains(at.first);
    };
    std::vector<Request> requests;
    for (const auto& [route, samples] : latest_) {
        const auto is_open_here = [&, here = route](const auto& at) {
            return at.first.first == here && is_open(at);
        };
        if (std::ranges::none_of(cases_at_, is_open_here)) continue;
        for (const loadgen::Sample& sample : samples) requests.emplace_back(route, sample.draw);
    }
    for (const auto& [request, own] : cases_) {
        const auto is_open_there = [&, route = request.first](const auto& at) {
            return is_open(*cases_at_.find({route, at.first}));
        };
        if (std::ranges::any_of(own.differences, is_open_there)) requests.push_back(request);
    }
    return requests;
}

void ReplyEvidence::add_witness(const loadgen::Sample& sample) {
    if (!is_usable(sample)) return;
    const loadgen::Sample* base = nullptr;
    if (const auto own = cases_.find({sample.route, sample.draw}); own != cases_.end()) {
        own->second.is_witnessed = true;
        base = &own->second.base;
    }
    for (const loadgen::Sample& late : latest_[sample.route]) base = late.draw == sample.draw ? &late : base;
    if (base == nullptr) return;
    for (const auto& [place, how] : differences(*base, sample)) unsteady_.emplace(sample.route, place);
}

std::string ReplyEvidence::describe(const loadgen::Sample& base, const std::string& place,
                                    const Change& change, const Redact& redact) {
    const bool is_word = change.part == "body" || change.part.starts_with("body, ");
    const std::string whole = is_word ? redact(loadgen::text_of(base.reply)) : "";
    const auto shown = [&](const std::optional<std::string>& text) -> std::string {
        if (!text) return "nothing";
        return is_word && !is_safe_to_show(*text, whole) ? "***" : redact(*text).substr(0, 40);
    };
    return fmt::format("to {:.200}, its {} has {} where base has {}", redact(base.request),
                       is_word && !is_safe_to_show(place, whole) ? "body" : redact(change.part),
                       shown(change.is), shown(change.was));
}

std::optional<std::string> ReplyEvidence::difference(const Redact& redact) const {
    std::map<Place, unsigned> blames;
    for (const auto& [request, own] : cases_) {
        for (const auto& [name, how] : own.differences) {
            const Place place{request.first, name};
            if (own.is_witnessed && !unsteady_.contains(place) && ++blames[place] == cases_to_blame)
                return describe(own.base, name, how, redact);
        }
    }
    for (const auto& [place, token] : tokens_) {
        if (token.is_fresh_in_base && token.lead_of_unrelated > 0 &&
            token.repeats_in_head >= 2 * cases_to_blame) {
            return fmt::format("its {} repeats a value where base has a new one in each reply",
                               token.last.part.starts_with("body, ") ? "body" : redact(token.last.part));
        }
    }
    // A tag that is made of a time or a size is stale now and then on both sides, but does get renewed.
    if (base_tags_.stale() == 0 && base_tags_.renewed() >= 2 * cases_to_blame &&
        head_tags_.stale() >= 2 * cases_to_blame && head_tags_.stale() > head_tags_.renewed())
        return "its ETag stays the same when the content changes, and base's does not";
    return std::nullopt;
}

}  // namespace layerbench
