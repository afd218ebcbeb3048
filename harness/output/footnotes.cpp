#include "harness/output/footnotes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/output/format.hpp"

namespace layerbench {
namespace {

std::string superscript(std::size_t number) {
    constexpr std::array digits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    std::string raised;
    for (const char digit : std::to_string(number)) raised += digits.at(digit - '0');
    return raised;
}

}  // namespace

Footnotes::Footnotes(const Result& result, const Run& run) {
    std::ranges::copy_if(result.problems, std::back_inserter(problems_), [&](const Problem& problem) {
        return !invalidates(problem.code) && (problem.profile == run.profile || problem.profile.empty());
    });
}

std::string Footnotes::about(const std::string& server) {
    std::string marks;
    for (const Problem& problem : problems_) {
        if (problem.server == server) marks += " " + mark(problem.message);
    }
    return marks;
}

std::string Footnotes::at_point(const std::string& point, std::size_t points) {
    std::string marks;
    for (const Problem& problem : problems_) {
        const auto alike =
            static_cast<std::size_t>(std::ranges::count(problems_, problem.message, &Problem::message));
        if (problem.point == point && alike < points) marks += " " + mark(problem.message);
    }
    return marks;
}

std::string Footnotes::figure(const Figures& figures, Metric metric) {
    const auto found = figures.find(metric);
    if (found == figures.end() || found->second.value) return format_figure(figures, metric);
    return no_figure + mark("Unavailable: " + found->second.unavailable + ".");
}

std::string Footnotes::text() const {
    std::string text;
    for (std::size_t i = 0; i < notes_.size(); ++i) text += superscript(i + 1) + " " + notes_[i] + "\n";
    std::vector<std::string> said = notes_;
    for (const Problem& problem : problems_) {
        if (std::ranges::count(said, problem.message) != 0) continue;
        said.push_back(problem.message);
        std::set<std::string> servers;
        for (const Problem& alike : problems_) {
            if (alike.message == problem.message) servers.insert(alike.server);
        }
        text += fmt::format("Note{}: {}\n",
                            servers.contains("") ? "" : fmt::format(" on {}", fmt::join(servers, ", ")),
                            problem.message);
    }
    return text;
}

std::string Footnotes::mark(const std::string& note) {
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    return superscript(std::ranges::find(notes_, note) - notes_.begin() + 1);
}

}  // namespace layerbench
