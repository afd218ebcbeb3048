#include "harness/import/variables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "harness/import/target_parts.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/escaping.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench {
namespace {

using Samples = std::vector<const RouteGroup::Sample*>;
using Cells = std::vector<std::string_view>;

constexpr std::size_t most_body_bytes_listed = 16'384;
constexpr std::size_t list_width = 100;

/// A parameter's own name; `item_id` for what follows /items, or `item` if that is no id.
std::string name_for_part(const std::vector<TargetPart>& parts, std::size_t at) {
    const TargetPart& part = parts[at];
    std::string name = lowered(part.is_in_query() ? part.before : at > 0 ? parts[at - 1].value : "");
    std::erase_if(name, [](unsigned char c) { return std::isalpha(c) == 0 && c != '_'; });
    name = name.substr(0, 24);
    if (part.is_in_query()) return name.empty() ? "value" : name;
    if (at > 0 && without_ids(parts[at - 1].value).starts_with('#')) name.clear();
    if (name.ends_with("ies")) name.replace(name.size() - 3, 3, "y");
    if (name.size() > 3 && name.ends_with('s') && !name.ends_with("ss") && !name.ends_with("us"))
        name.pop_back();
    if (without_ids(part.value) == "#") return name.empty() ? "id" : name + "_id";
    return name.empty() ? "name" : name;
}

/// Whether these counts may have come from these shares, by Pearson's test. `slack` is the squared relative
/// difference that is too small to matter.
bool fits_shares(const std::vector<double>& counts, const std::vector<double>& weights, double slack) {
    const double all = std::reduce(counts.begin(), counts.end());
    const double whole = std::reduce(weights.begin(), weights.end());
    double misfit = 0;
    for (std::size_t at = 0; at < counts.size(); ++at) {
        const double expected = all * weights[at] / whole;
        misfit += (counts[at] - expected) * (counts[at] - expected) / expected;
    }
    const auto cells = static_cast<double>(counts.size());
    return misfit <= cells + 4 * std::sqrt(2 * cells) + slack * all;
}

/// A range would ask for ids that do not exist, unless the gaps are no more than chance leaves. And its ids
/// must come about as often as they did.
std::optional<std::string> as_range(const std::vector<std::int64_t>& numbers) {
    if (numbers.empty()) return std::nullopt;
    const auto [first, last] = std::ranges::minmax(numbers);
    const auto all = static_cast<double>(numbers.size());
    const auto span = static_cast<double>(last - first + 1);
    if (span < 3 || span > 2 * all) return std::nullopt;
    std::vector<double> counts(last - first + 1);
    for (const std::int64_t number : numbers) ++counts[number - first];
    const auto gaps = static_cast<double>(std::ranges::count(counts, 0.0));
    const double by_chance = span * std::exp(-all / span);
    if (gaps > std::min(0.1 * span, by_chance + 3 * std::sqrt(by_chance))) return std::nullopt;
    std::vector<double> weights(counts.size(), 1);
    if (fits_shares(counts, weights, 0.1)) return fmt::format("{{ range = [{}, {}] }}", first, last);
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] /= static_cast<double>(at + 1);
    if (!fits_shares(counts, weights, 0.1)) return std::nullopt;
    return fmt::format("{{ range = [{}, {}], distribution = \"zipf\" }}", first, last);
}

std::string as_toml(std::string_view cell) {
    return as_number(cell) ? std::string{cell} : toml_string(cell);
}

std::string as_list(const std::vector<Cells>& rows, const std::vector<std::string>& columns) {
    std::vector<std::string> lines{""};
    bool is_raw = false;
    for (const Cells& row : rows) {
        std::vector<std::string> cells;
        for (const std::string_view cell : row) {
            is_raw = is_raw || encoded(cell, loadgen::Encoding::url_part) != cell;
            cells.push_back(columns.size() == 1 ? as_toml(cell)
                                                : columns[cells.size()] + " = " + as_toml(cell));
        }
        const std::string item =
            columns.size() == 1 ? cells[0] : fmt::format("{{ {} }}", fmt::join(cells, ", "));
        if (!lines.back().empty() && lines.back().size() + item.size() > list_width) lines.emplace_back();
        lines.back() += (lines.back().empty() ? "" : ", ") + item;
    }
    const std::string list =
        lines.size() == 1 ? lines[0] : fmt::format("\n  {},\n", fmt::join(lines, ",\n  "));
    return fmt::format("{{ {}list = [{}] }}", is_raw ? "raw = true, " : "", list);
}

/// The places in which the samples differ.
std::vector<std::size_t> differing_places(const std::vector<Cells>& samples) {
    std::vector<std::size_t> places;
    for (std::size_t at = 0; at < samples[0].size(); ++at) {
        if (std::ranges::any_of(samples, [&](const Cells& cells) { return cells[at] != samples[0][at]; }))
            places.push_back(at);
    }
    return places;
}

struct Rows {
    std::vector<Cells> listed;  ///< In the order in which they first came.
    std::size_t seen_once = 0;
};

/// A row that came more often than the others is listed more often, so that it stays as hot as it was.
Rows rows_at(const std::vector<Cells>& samples, const std::vector<std::size_t>& places, bool is_sample) {
    std::vector<Cells> different;
    std::vector<double> counts;
    for (const Cells& sample : samples) {
        Cells row;
        for (const std::size_t at : places) row.push_back(sample[at]);
        const std::size_t place = std::ranges::find(different, row) - different.begin();
        if (place == different.size()) different.push_back(std::move(row));
        counts.resize(different.size());
        ++counts[place];
    }
    Rows rows{.seen_once = static_cast<std::size_t>(std::ranges::count(counts, 1.0))};
    const bool are_even = is_sample && fits_shares(counts, std::vector<double>(counts.size(), 1), 0);
    std::size_t divisor = 0;
    for (const double count : counts) divisor = std::gcd(divisor, static_cast<std::size_t>(count));
    for (std::size_t place = 0; place < different.size(); ++place)
        rows.listed.insert(rows.listed.end(),
                           are_even ? 1 : static_cast<std::size_t>(counts[place]) / divisor,
                           different[place]);
    return rows;
}

/// For each sample: the parts of its target, its body, and the values of these headers.
std::vector<Cells> cells_of(const Samples& samples, const std::vector<loadgen::Header*>& headers) {
    std::vector<Cells> all;
    for (const RouteGroup::Sample* sample : samples) {
        Cells& cells = all.emplace_back();
        for (const TargetPart& part : parts_of_target(sample->target)) cells.push_back(part.value);
        cells.push_back(sample->body);
        for (const loadgen::Header* header : headers) {
            cells.push_back(std::ranges::find_if(sample->headers, [&](const loadgen::Header& own) {
                                return loadgen::equal_ignoring_case(own.name, header->name);
                            })->value);
        }
    }
    return all;
}

std::string name_for_header(const loadgen::Header& header) {
    return lowered(environment_name(header.name)).insert(0, "header_");
}

/// A variable's values are sent as they are, so they cannot hold a secret.
bool can_list_bodies(const Samples& samples) {
    std::set<std::string_view> bodies;
    std::size_t bytes = 0;
    for (const RouteGroup::Sample* sample : samples) {
        if (sample->body.find("${") != std::string::npos) return false;
        if (bodies.insert(sample->body).second) bytes += sample->body.size();
    }
    return bytes <= most_body_bytes_listed;
}

}  // namespace

ImportedVariables::ImportedVariables(const std::vector<RouteGroup>& routes) {
    definitions_["seq"];
    std::set<std::string> others;
    const auto add_names_in = [](std::string_view text, std::set<std::string>& names) {
        for (const Piece& piece : pieces_of(text)) {
            if (piece.kind == Piece::Kind::name) names.emplace(piece.text.substr(0, piece.text.find('.')));
        }
    };
    for (const RouteGroup& route : routes) {
        for (const loadgen::Header& header : route.first.headers) add_names_in(header.value, others);
        for (const auto& [lot, sample] : route.samples) {
            add_names_in(sample.target, gaps_);
            add_names_in(sample.body, others);
        }
    }
    gaps_.erase("seq");
    for (const std::string& name : others) definitions_[name];
    for (const std::string& name : gaps_) {
        definitions_[name];
        lines_ += fmt::format("# {} = {{ range = [1, 1000] }}  # Give it values that exist.\n", name);
    }
}

std::string ImportedVariables::define(const std::string& wanted, const std::string& definition) {
    std::string name = wanted;
    for (unsigned copy = 2; definitions_.contains(name) && definitions_.at(name) != definition; ++copy)
        name = fmt::format("{}_{}", wanted, copy);
    if (definitions_.try_emplace(name, definition).second)
        lines_ += fmt::format("{} = {}\n", name, definition);
    return name;
}

RequestSpec ImportedVariables::request_for(const RouteGroup& route) {
    Samples samples;
    for (const auto& [lot, sample] : route.samples) samples.push_back(&sample);
    std::ranges::sort(samples, {}, &RouteGroup::Sample::order);
    const std::vector<TargetPart> parts = parts_of_target(samples[0]->target);
    RequestSpec request = route.first;
    std::vector<loadgen::Header*> headers;
    for (loadgen::Header& header : request.headers) {
        if (!holds_secret(header)) headers.push_back(&header);
    }
    const std::vector<Cells> cells = cells_of(samples, headers);
    const std::size_t body_at = parts.size();
    std::vector<std::size_t> places = differing_places(cells);
    if (!can_list_bodies(samples) && std::erase(places, body_at) > 0) {
        has_lost_bodies_ = true;
        std::erase_if(places, [&](std::size_t at) {
            return at > body_at && lowered(headers[at - body_at - 1]->name).starts_with("content-");
        });
    }

    std::vector<std::string> texts{cells[0].begin(), cells[0].end()};
    std::vector<std::string> columns;
    for (const std::size_t at : places) {
        std::string name = at < body_at    ? name_for_part(parts, at)
                           : at == body_at ? "body"
                                           : name_for_header(*headers[at - body_at - 1]);
        columns.push_back(
            std::ranges::count(columns, name) == 0 ? name : fmt::format("{}_{}", name, columns.size() + 1));
    }
    if (!places.empty()) {
        const bool is_sample = route.count > samples.size();
        const Rows rows = rows_at(cells, places, is_sample);
        const auto range =
            places.size() == 1 && route.number_at == places[0] ? as_range(route.numbers) : std::nullopt;
        has_sample_ = has_sample_ || (!range && is_sample && rows.seen_once > 2);
        const std::string name =
            define(places.size() == 1 ? columns[0] : "row", range ? *range : as_list(rows.listed, columns));
        for (std::size_t column = 0; column < places.size(); ++column)
            texts[places[column]] = "{" + name + (places.size() == 1 ? "" : "." + columns[column]) + "}";
    }
    request.path.clear();
    for (std::size_t at = 0; at < parts.size(); ++at) request.path.append(parts[at].before).append(texts[at]);
    request.body = texts[body_at];
    for (std::size_t at = 0; at < headers.size(); ++at) headers[at]->value = texts[body_at + 1 + at];
    return request;
}

}  // namespace layerbench
