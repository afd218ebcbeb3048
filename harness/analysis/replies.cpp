#include "harness/analysis/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace layerbench {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t longest_body_compared_under_load = 4096;

/// Removes and returns the first run of letters and digits, or else the first character.
std::string_view next_word(std::string_view& text) {
    const auto* end = std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
    const std::string_view word = text.substr(0, std::max<std::size_t>(end - text.begin(), 1));
    text.remove_prefix(word.size());
    return word;
}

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
        lost_step_ = std::ranges::any_of(words, [](std::string_view word) {
            return word.empty() || std::isalnum(static_cast<unsigned char>(word[0])) == 0;
        });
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
            if (head_min <= base_max + slack && base_min <= head_max + slack) return std::nullopt;
            return fmt::format("is about {} bytes long, not {}", head_max, base_max);
        }
        const bool differs = base_word && head_word ? *base_word != *head_word : was.empty() || is.empty();
        if (differs) return fmt::format("has \"{}\" where base has \"{}\"", is, was);
    }
    return std::nullopt;
}

/// The body under the empty name, and each header that is part of the work under its own.
std::map<std::string, Texts> parts_of(const std::vector<loadgen::Fetched>& replies,
                                      const std::function<std::string(std::string_view)>& redact) {
    static const std::set<std::string> framing{"connection", "keep-alive", "content-length",
                                               "transfer-encoding"};
    static const std::set<std::string> any_value{"date", "expires", "last-modified",
                                                 "etag", "server",  "server-timing"};
    std::map<std::string, Texts> parts;
    for (const loadgen::Fetched& fetched : replies) {
        std::map<std::string, std::string> joined{{"", fetched.reply.body}};
        for (const loadgen::Header& header : fetched.reply.headers) {
            const std::string name = lowered(header.name);
            if (!framing.contains(name)) joined[name] += any_value.contains(name) ? "" : header.value;
        }
        for (const auto& [name, text] : joined) parts[name].push_back(redact(text));
    }
    return parts;
}

}  // namespace

loadgen::Expectation expectation_from(const std::vector<loadgen::Fetched>& replies,
                                      const ExpectSpec& expect) {
    loadgen::Expectation expectation{.status = replies.back().reply.status};
    if (expect.body_varies) return expectation;
    const std::string& body = replies.back().reply.body;
    const bool fixed =
        body.find_first_of("0123456789") == std::string::npos &&
        std::ranges::all_of(replies, [&](const auto& fetched) { return fetched.reply.body == body; });
    const auto [shortest, longest] =
        std::ranges::minmax_element(replies, {}, [](const auto& f) { return f.reply.body_bytes; });
    const std::uint64_t min = shortest->reply.body_bytes;
    const std::uint64_t max = longest->reply.body_bytes;
    const std::uint64_t slack = fixed ? 0 : std::max<std::uint64_t>(24, max / 10) + 2 * (max - min);
    expectation.min_body_bytes = min - std::min(slack, min / 2);
    expectation.max_body_bytes = max + slack;
    if (fixed && body.size() <= longest_body_compared_under_load) expectation.body = body;
    return expectation;
}

std::optional<std::string> reply_difference(const std::vector<loadgen::Fetched>& base,
                                            const std::vector<loadgen::Fetched>& head,
                                            const std::function<std::string(std::string_view)>& redact) {
    if (base.back().reply.status != head.back().reply.status) {
        return fmt::format("its status is {}, not {}", head.back().reply.status, base.back().reply.status);
    }
    const auto from = parts_of(base, redact);
    const auto to = parts_of(head, redact);
    for (const auto& [name, texts] : from) {
        if (!to.contains(name)) {
            if (texts.size() == base.size()) return "it lacks the header " + name;
        } else if (const auto difference = text_difference(texts, to.at(name))) {
            return fmt::format("its {} {}", name.empty() ? "body" : "header " + name, *difference);
        }
    }
    for (const auto& [name, texts] : to) {
        if (!from.contains(name) && texts.size() == head.size()) return "it adds the header " + name;
    }
    return std::nullopt;
}

}  // namespace layerbench
