#include "harness/config/acceptance.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

Acceptance parse_acceptance(const Trailer& trailer) {
    const std::string text = replace_all(lowered(trailer.value), " %", "%");
    const std::vector<std::string_view> words = split(text, " \t,:;");
    if (words.size() < 2) throw BadValue{"lacks a metric or a size."};
    Acceptance accepted{
        .metric = parse_voting_metric(words[0]), .commit = trailer.commit, .text = trailer.value};
    std::string_view size = words[1];
    if (size.ends_with('.')) size.remove_suffix(1);
    if (size.starts_with('+') || (size.starts_with('-') && accepted.metric->better == Better::bigger))
        size.remove_prefix(1);
    accepted.is_share = size.ends_with('%');
    if (accepted.metric.is_timing() && !accepted.is_share)
        throw BadValue{"must give a timing's size in percent."};
    try {
        accepted.amount = accepted.is_share ? parse_percent(size, 0, 1e6) : parse_number(size, 0, 1e15);
    } catch (const BadValue& bad) {
        throw BadValue{fmt::format("has a size that {}.", bad.what())};
    }
    return accepted;
}

}  // namespace

std::vector<Acceptance> read_acceptances(const std::vector<Trailer>& trailers, std::vector<Problem>& notes) {
    std::vector<Acceptance> accepted;
    for (const Trailer& trailer : trailers) {
        try {
            accepted.push_back(parse_acceptance(trailer));
        } catch (const BadValue& bad) {
            notes.push_back({.code = ProblemCode::adjusted,
                             .message = fmt::format("The trailer {0} of {1:.7} accepts nothing, since it {2} "
                                                    "Write one such as \"{0}: cpu +6% for the audit log\".",
                                                    acceptance_trailer, trailer.commit, bad.what())});
        }
    }
    return accepted;
}

}  // namespace layerbench
