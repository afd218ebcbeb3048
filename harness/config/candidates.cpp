#include "harness/config/candidates.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>

#include "base/text.hpp"
#include "harness/config/own_rungs.hpp"
#include "harness/config/sweep.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

void require_fit_for_ranking(std::size_t candidates) {
    if (candidates < 2)
        throw UsageError{
            "rank needs two candidates or more. Give NAME=CMD for each, or --server CMD --vary NAME=A,B."};
    if (candidates > most_candidates)
        throw UsageError{
            fmt::format("rank takes {} candidates at most. Rank some first, and their winner with the rest.",
                        most_candidates)};
}

/// Unlike a sweep's, a value may be empty: to preload no library, or to give no flag.
Axis parse_variation(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) throw BadValue{"must be NAME=A,B,C, as in buffer=4096,65536"};
    std::vector<std::string> values;
    boost::algorithm::split(values, text.substr(equals + 1), [](char c) { return c == ','; });
    for (std::string& value : values) value = std::string{trimmed(value)};
    return make_axis(text.substr(0, equals), std::move(values));
}

/// A value stays one word, whatever it holds. Only flags, such as "-O3 -flto", are several where they stand
/// alone.
std::string with_values(std::string command, const Point& point) {
    Placeholders words;
    for (const auto& [name, value] : point) {
        words[name] = value;
        if (!value.empty() && !value.starts_with('-')) continue;
        std::string parts;
        for (const std::string_view word : split(value, " ")) {
            const std::string part = fmt::format("{}.{}", name, words.size());
            words[part] = word;
            parts += " {" + part + "}";
        }
        command = replace_all(command + " ", " {" + name + "} ", parts + " ");
        command.pop_back();
    }
    return fill_command(command, words);
}

void require_used(const std::string& name, const ServerSpec& server) {
    std::string text = server.command + server.build + server.setup + server.image.name;
    for (const std::string& option : server.image.options) text += option;
    for (const auto& [key, value] : server.environment) text += value;
    if (server.template_file || has_placeholder(text, name)) return;
    throw BadValue{fmt::format(
        "varies {{{}}}, which the server's command and build do not use. Put it in one of them.", name)};
}

}  // namespace

std::vector<Candidate> named_candidates(const std::vector<std::string>& texts, const ServerSpec& shared) {
    require_fit_for_ranking(texts.size());
    std::vector<Candidate> candidates;
    for (const std::string& text : texts) {
        Candidate own{.server = shared};
        const auto [name, command] = parse_option("a candidate", [&] { return parse_named_command(text); });
        own.name = name;
        use_command(command, own.server);
        if (std::ranges::count(candidates, own.name, &Candidate::name) > 0)
            throw UsageError{fmt::format("two candidates are called \"{}\". Rename one.", own.name)};
        candidates.push_back(std::move(own));
    }
    return candidates;
}

std::vector<Candidate> varied_candidates(const std::vector<std::string>& texts, const ServerSpec& shared) {
    std::vector<Point> points{{}};
    for (const std::string& text : texts) {
        const Axis axis = parse_option("--vary", [&] {
            Axis given = parse_variation(text);
            if (std::ranges::count(points.front(), given.name, &Setting::name) > 0)
                throw BadValue{fmt::format("names {} twice. Give all its values at once.", given.name)};
            require_used(given.name, shared);
            return given;
        });
        require_fit_for_ranking(std::max<std::size_t>(points.size() * axis.values.size(), 2));
        std::vector<Point> longer;
        for (const Point& point : points) {
            for (const std::string& value : axis.values)
                longer.emplace_back(point).push_back({axis.name, value});
        }
        points = std::move(longer);
    }
    require_fit_for_ranking(points.size());
    std::vector<Candidate> candidates;
    for (const Point& point : points) {
        Candidate& own = candidates.emplace_back(Candidate{describe_point(point), shared});
        own.server.command = with_values(shared.command, point);
        own.server.build = with_values(shared.build, point);
        for (const auto& [name, value] : point) own.values[name] = value;
    }
    return candidates;
}

}  // namespace layerbench
