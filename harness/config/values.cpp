#include "harness/config/values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <arpa/inet.h>
#include <array>
#include "base/text.hpp"

namespace layerbench {
namespace {

struct Quantity {
    double number;
    std::string unit;
};

std::optional<Quantity> split_unit(std::string_view text) {
    text = trimmed(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
    return Quantity{number, lowered(trimmed(text.substr(end - text.data())))};
}

[[noreturn]] void refuse(std::string_view text, const std::string& wanted) {
    throw BadValue{fmt::format("must be {}, not \"{}\"", wanted, text.substr(0, 80))};
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t best =
                std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
            diagonal = std::exchange(row[j], best);
        }
    }
    return row.back();
}

}  // namespace

double parse_number(std::string_view text, double min, double max) {
    const auto value = split_unit(text);
    if (!value || !value->unit.empty() || value->number < min || value->number > max) {
        refuse(text, fmt::format("a number from {} to {}", min, max));
    }
    return value->number;
}

unsigned parse_count(std::string_view text, unsigned min, unsigned max) {
    // "1.000" is a thousand in much of the world, so no decimal point is taken at all.
    const auto value = text.find('.') == std::string_view::npos ? split_unit(text) : std::nullopt;
    if (!value || !value->unit.empty() || value->number < min || value->number > max ||
        value->number != std::floor(value->number)) {
        refuse(text, fmt::format("a whole number from {} to {}", min, max));
    }
    return static_cast<unsigned>(value->number);
}

std::uint16_t parse_port(std::string_view text) {
    return static_cast<std::uint16_t>(parse_count(text, 1, 65'535));
}

std::string parse_address(std::string_view text) {
    const std::string given{trimmed(text)};
    const int family = given.find(':') == std::string::npos ? AF_INET : AF_INET6;
    in6_addr parsed{};
    std::array<char, INET6_ADDRSTRLEN> usual{};
    if (::inet_pton(family, given.c_str(), &parsed) != 1 || IN6_IS_ADDR_UNSPECIFIED(&parsed))
        throw BadValue{fmt::format("must be one numeric address, such as 192.0.2.1, not \"{}\"", text)};
    return ::inet_ntop(family, &parsed, usual.data(), usual.size());
}

bool parse_flag(std::string_view text) {
    const std::string word = lowered(trimmed(text));
    if (word != "true" && word != "false") refuse(text, "true or false");
    return word == "true";
}

Duration parse_duration(std::string_view text, Duration min, Duration max) {
    static const std::map<std::string, double> units{
        {"", 1},     {"s", 1},     {"sec", 1},  {"second", 1}, {"seconds", 1}, {"m", 60},
        {"min", 60}, {"ms", 1e-3}, {"h", 3600}, {"us", 1e-6},  {"µs", 1e-6},   {"μs", 1e-6}};
    const auto value = split_unit(text);
    const double time = value && units.contains(value->unit) ? value->number * units.at(value->unit) : -1;
    if (time < seconds(min) || time > seconds(max)) {
        refuse(text,
               fmt::format("a time from {:g}s to {:g}s, such as 2s or 500ms", seconds(min), seconds(max)));
    }
    return from_seconds(time);
}

double parse_percent(std::string_view text, double min_percent, double max_percent) {
    const auto value = split_unit(text);
    if (!value || value->unit != "%" || value->number < min_percent || value->number > max_percent) {
        refuse(text, fmt::format("a percentage from {}% to {}%, with its % sign", min_percent, max_percent));
    }
    return value->number / 100;
}

Metric parse_voting_metric(std::string_view text) {
    std::vector<std::string> known;
    for (const Metric metric : Metric::all()) {
        if (metric->votes == Votes::never) continue;
        for (const std::string_view name : {metric->short_name, metric->key}) {
            if (name.empty()) continue;
            if (name == text) return metric;
            known.emplace_back(name);
        }
    }
    throw BadValue{"names no metric that can decide." + suggest(text, known)};
}

std::vector<Metric> parse_ignored(const std::vector<std::string>& lists) {
    std::map<std::string, std::set<Metric>> meanings;
    for (const Metric metric : Metric::all()) {
        if (metric->votes == Votes::never) continue;
        for (const std::string_view name : {name_of(metric.check()), metric->short_name, metric->key}) {
            if (!name.empty()) meanings[std::string{name}].insert(metric);
        }
    }
    std::set<Metric> ignored;
    for (const std::string& list : lists) {
        for (const std::string_view each : split(list, ",")) {
            const auto found = meanings.find(lowered(trimmed(each)));
            if (found == meanings.end()) {
                std::vector<std::string> known;
                known.reserve(meanings.size());
                for (const auto& meaning : meanings) known.push_back(meaning.first);
                throw BadValue{fmt::format("names \"{}\", which is no check and no metric that votes.{}",
                                           trimmed(each), suggest(trimmed(each), known))};
            }
            ignored.insert(found->second.begin(), found->second.end());
        }
    }
    return {ignored.begin(), ignored.end()};
}

std::vector<CheckName> parse_checks(std::string_view text) {
    std::vector<std::string> known;
    for (const CheckName check : all_checks()) known.emplace_back(name_of(check));
    std::set<CheckName> checks;
    for (const std::string_view each : split(text, ",")) {
        const auto check = from_name<CheckName>(lowered(trimmed(each)));
        if (!check)
            throw BadValue{
                fmt::format("has no check \"{}\".{}", trimmed(each), suggest(trimmed(each), known))};
        checks.insert(*check);
    }
    if (checks.empty()) throw BadValue{"is empty. Name some, as in timing,memory."};
    if (checks.contains(CheckName::stalls)) checks.insert(CheckName::streams);
    return {checks.begin(), checks.end()};
}

std::vector<int> parse_cpu_list(std::string_view text) {
    std::set<int> cpus;
    try {
        for (const std::string_view range : split(text, ",")) {
            const std::size_t dash = range.find('-');
            const unsigned first = parse_count(range.substr(0, dash), 0, 1023);
            const unsigned last =
                dash == std::string_view::npos ? first : parse_count(range.substr(dash + 1), first, 1023);
            for (unsigned cpu = first; cpu <= last; ++cpu) cpus.insert(static_cast<int>(cpu));
        }
    } catch (const BadValue&) {
        cpus.clear();
    }
    if (cpus.empty()) refuse(text, "a list of CPUs, such as 0,2-3");
    return {cpus.begin(), cpus.end()};
}

std::optional<std::string> nearest(std::string_view wrong, const std::vector<std::string>& known) {
    if (known.empty()) return std::nullopt;
    const std::string typed = lowered(wrong.substr(0, 100));
    const auto distance = [&](const std::string& candidate) { return edit_distance(typed, candidate); };
    const std::string& best = *std::ranges::min_element(known, {}, distance);
    return distance(best) <= std::max<std::size_t>(2, best.size() / 2) ? std::optional{best} : std::nullopt;
}

std::string suggest(std::string_view wrong, const std::vector<std::string>& known) {
    if (known.empty()) return {};
    const auto close = nearest(wrong, known);
    return fmt::format("{} The choices are: {}.", close ? " Did you mean \"" + *close + "\"?" : "",
                       fmt::join(known, ", "));
}

}  // namespace layerbench
