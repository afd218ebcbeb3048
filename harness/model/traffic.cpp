#include "harness/model/traffic.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace layerbench {
namespace {

using Role = loadgen::Route::Role;

constexpr std::string_view word_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

/// The NAME of the `${NAME}` that `text` starts with, or nothing.
std::string_view secret_at(std::string_view text) {
    if (!text.starts_with("${")) return {};
    const std::size_t end = text.find_first_not_of(word_letters, 2);
    return end != std::string_view::npos && text[end] == '}' ? text.substr(2, end - 2) : std::string_view{};
}

/// The same for `{name}` and `{name.column}`. A column is called whatever its file calls it.
std::string_view name_at(std::string_view text) {
    if (!text.starts_with('{')) return {};
    const std::size_t end = text.find_first_of("{}\"\n", 1);
    if (end == std::string_view::npos || text[end] != '}') return {};
    const std::string_view name = text.substr(1, end - 1);
    const std::string_view stem = name.substr(0, name.find('.'));
    const bool is_word = !stem.empty() && std::ranges::all_of(stem, [](char c) {
        return c == '-' || word_letters.find(c) != std::string_view::npos;
    });
    return is_word ? name : std::string_view{};
}

/// `Item ID` and `item_id` give the same.
std::string letters_of_name(std::string_view name) {
    std::string letters = lowered(name);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '_' || c == '-'; });
    return letters;
}

}  // namespace

std::vector<Piece> pieces_of(std::string_view text) {
    std::vector<Piece> pieces;
    while (!text.empty()) {
        std::size_t used = 0;
        if (text.starts_with("$${")) {
            pieces.push_back({Piece::Kind::text, "${"});
            used = 3;
        } else if (const std::string_view secret = secret_at(text); !secret.empty()) {
            pieces.push_back({Piece::Kind::secret, secret});
            used = secret.size() + 3;
        } else if (const std::string_view name = name_at(text); !name.empty()) {
            pieces.push_back({Piece::Kind::name, name});
            used = name.size() + 2;
        } else {
            used = std::min(text.size(), text.find_first_of("${", 1));
            pieces.push_back({Piece::Kind::text, text.substr(0, used)});
        }
        text.remove_prefix(used);
    }
    return pieces;
}

std::string as_literal(std::string_view text) {
    return replace_all(text, "${", "$${");
}

std::string with_literals_changed(std::string_view text,
                                  const std::function<std::string(std::string_view)>& change) {
    if (text.find("${") == std::string_view::npos) return as_literal(change(text));
    std::string changed;
    std::string stretch;
    for (const Piece& piece : pieces_of(text)) {
        if (piece.kind == Piece::Kind::secret) {
            changed += fmt::format("{}${{{}}}", as_literal(change(stretch)), piece.text);
            stretch.clear();
        } else {
            stretch +=
                piece.kind == Piece::Kind::name ? fmt::format("{{{}}}", piece.text) : std::string{piece.text};
        }
    }
    return changed + as_literal(change(stretch));
}

const loadgen::Header* RequestSpec::find_header(std::string_view name) const {
    const auto found = std::ranges::find_if(
        headers, [&](const auto& header) { return loadgen::equal_ignoring_case(header.name, name); });
    return found == headers.end() ? nullptr : &*found;
}

void RequestSpec::set_header(loadgen::Header header) {
    std::erase_if(headers,
                  [&](const auto& old) { return loadgen::equal_ignoring_case(old.name, header.name); });
    headers.push_back(std::move(header));
}

std::vector<std::string_view> RequestSpec::texts() const {
    std::vector<std::string_view> all{path};
    for (const loadgen::Header& header : headers) all.emplace_back(header.value);
    if (!body_is_literal) all.emplace_back(body);
    return all;
}

std::set<std::string, std::less<>> Traffic::captured_before(std::size_t route) const {
    std::set<std::string, std::less<>> names;
    const auto add = [&](std::size_t from, std::size_t to) {
        for (; from < to; ++from) {
            for (const auto& capture : routes[from].captures) names.insert(capture.first);
        }
    };
    std::size_t first = route;
    while (routes[first].role == Role::follow_up) --first;
    add(first, route);
    if (routes[first].role == Role::entry)
        add(std::ranges::find(routes, Role::login, &RouteSpec::role) - routes.begin(), routes.size());
    return names;
}

std::optional<std::pair<std::string, unsigned>> Traffic::variable_for(std::string_view name) const {
    const std::size_t dot = name.find('.');
    const auto found = variables.find(name.substr(0, dot));
    if (found == variables.end()) return std::nullopt;
    const std::vector<std::string>& columns = found->second.columns;
    if (dot == std::string_view::npos && columns.size() <= 1) return std::pair{found->first, 0U};
    // A bare {id} may take the column that has its own name.
    const std::string_view wanted = dot == std::string_view::npos ? name : name.substr(dot + 1);
    auto column = std::ranges::find(columns, wanted);
    if (column == columns.end() && std::ranges::count(columns, letters_of_name(wanted), letters_of_name) == 1)
        column = std::ranges::find(columns, letters_of_name(wanted), letters_of_name);
    if (column == columns.end()) return std::nullopt;
    return std::pair{found->first, static_cast<unsigned>(column - columns.begin())};
}

loadgen::Scenario Traffic::outline() const {
    loadgen::Scenario scenario;
    for (const RouteSpec& route : routes)
        scenario.routes.push_back({.role = route.role, .weight = route.weight});
    return scenario;
}

std::string Traffic::hash() const {
    std::string all;
    std::set<std::string> used;
    for (const RouteSpec& route : routes) {
        const RequestSpec& request = route.request;
        all += fmt::format("{}\n{}\n{}\n{} {}\n{}\n{}\n", route.name, static_cast<int>(route.role),
                           route.weight, request.method, request.path, request.is_chunked, request.body);
        for (const loadgen::Header& header : request.headers) all += header.name + ": " + header.value + "\n";
        for (const std::string_view text : request.texts()) {
            for (const Piece& piece : pieces_of(text)) {
                if (const auto variable =
                        piece.kind == Piece::Kind::name ? variable_for(piece.text) : std::nullopt)
                    used.insert(variable->first);
            }
        }
    }
    for (const std::string& name : used) {
        const loadgen::Variable& values = variables.at(name).values;
        all += fmt::format("{} {} {} {}\n", name, values.first, values.rows, values.is_zipf);
        if (values.cells) all += fmt::to_string(fmt::join(*values.cells, "\n"));
    }
    return fingerprint(all);
}

}  // namespace layerbench
