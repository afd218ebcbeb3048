#include "harness/import/variables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "harness/import/target_parts.hpp"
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

/// A range would ask for ids that do not exist, unless the gaps are no more than chance leaves.
std::optional<std::string> as_range(std::vector<std::int64_t> numbers) {
    if (numbers.empty()) return std::nullopt;
    std::ranges::sort(numbers);
    const std::int64_t first = numbers.front();
    const std::int64_t last = numbers.back();
    const auto all = static_cast<double>(numbers.size());
    const auto span = static_cast<double>(last - first + 1);
    const auto in_lowest_tenth = static_cast<double>(
        std::ranges::lower_bound(numbers, first + (last - first + 1) / 10) - numbers.begin());
    const bool is_zipf = span >= 20 && in_lowest_tenth >= 0.4 * all;
    const double gaps = span - static_cast<double>(std::ranges::unique(numbers).begin() - numbers.begin());
    const double by_chance = span * std::exp(-all / span);
    if (span < 3 || gaps > std::min(0.1 * span, by_chance + 3 * std::sqrt(by_chance))) return std::nullopt;
    return fmt::format("{{ range = [{}, {}]{} }}", first, last, is_zipf ? ", distribution = \"zipf\"" : "");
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

/// The places in which the samples differ. The place after the target's last part is the body.
std::vector<std::size_t> differing_places(const std::vector<Cells>& samples) {
    std::vector<std::size_t> places;
    for (std::size_t at = 0; at < samples[0].size(); ++at) {
        if (std::ranges::any_of(samples, [&](const Cells& cells) { return cells[at] != samples[0][at]; }))
            places.push_back(at);
    }
    return places;
}

/// Each different one once, in the order in which they came.
std::vector<Cells> rows_at(const std::vector<Cells>& samples, const std::vector<std::size_t>& places) {
    std::vector<Cells> rows;
    for (const Cells& sample : samples) {
        Cells row;
        for (const std::size_t at : places) row.push_back(sample[at]);
        if (std::ranges::count(rows, row) == 0) rows.push_back(std::move(row));
    }
    return rows;
}

std::vector<Cells> cells_of(const Samples& samples) {
    std::vector<Cells> all;
    for (const RouteGroup::Sample* sample : samples) {
        Cells& cells = all.emplace_back();
        for (const TargetPart& part : parts_of_target(sample->target)) cells.push_back(part.value);
        cells.push_back(sample->body);
    }
    return all;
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
    const auto reserve_names_in = [this](std::string_view text) {
        for (const Piece& piece : pieces_of(text)) {
            if (piece.kind == Piece::Kind::name)
                definitions_[std::string{piece.text.substr(0, piece.text.find('.'))}];
        }
    };
    for (const RouteGroup& route : routes) {
        for (const loadgen::Header& header : route.first.headers) reserve_names_in(header.value);
        for (const auto& [lot, sample] : route.samples) reserve_names_in(sample.body);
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
    const std::vector<Cells> cells = cells_of(samples);
    std::vector<std::size_t> places = differing_places(cells);
    if (!can_list_bodies(samples) && std::erase(places, parts.size()) > 0) has_lost_bodies_ = true;

    std::vector<std::string> texts{cells[0].begin(), cells[0].end()};
    std::vector<std::string> columns;
    for (const std::size_t at : places) {
        std::string name = at == parts.size() ? "body" : name_for_part(parts, at);
        columns.push_back(
            std::ranges::count(columns, name) == 0 ? name : fmt::format("{}_{}", name, columns.size() + 1));
    }
    if (!places.empty()) {
        const std::vector<Cells> rows = rows_at(cells, places);
        const auto range =
            places.size() == 1 && route.number_at == places[0] ? as_range(route.numbers) : std::nullopt;
        has_sample_ =
            has_sample_ || (!range && route.count > samples.size() && 2 * rows.size() > samples.size());
        const std::string name =
            define(places.size() == 1 ? columns[0] : "row", range ? *range : as_list(rows, columns));
        for (std::size_t column = 0; column < places.size(); ++column)
            texts[places[column]] = "{" + name + (places.size() == 1 ? "" : "." + columns[column]) + "}";
    }
    RequestSpec request = route.first;
    request.path.clear();
    for (std::size_t at = 0; at < parts.size(); ++at) request.path.append(parts[at].before).append(texts[at]);
    request.body = texts.back();
    return request;
}

}  // namespace layerbench
