#include "harness/model/wire.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/model/base64.hpp"

namespace layerbench {
namespace {

using loadgen::Encoding;
using loadgen::Slot;

constexpr std::size_t max_head_bytes = 60'000;

enum class Part { path, header, json, form, xml, other_body };

/// By its Content-Type, or else by its looks.
Part kind_of_body(const RequestSpec& request) {
    const std::string_view body = trimmed(request.body);
    const std::vector<Piece> pieces = pieces_of(body);
    if (pieces.size() <= 1) return Part::other_body;
    const loadgen::Header* header = request.find_header("content-type");
    const std::string type = header == nullptr ? "" : lowered(header->value);
    const auto says = [&](std::string_view word) { return type.find(word) != std::string::npos; };
    const bool starts_as_json = pieces[0].kind == Piece::Kind::text && body.find_first_of("{[") == 0;
    if (says("json") || (starts_as_json && (type.empty() || says("urlencoded")))) return Part::json;
    if (says("xml") || (type.empty() && body.starts_with('<'))) return Part::xml;
    const bool looks_like_form =
        body.find('=') != std::string_view::npos && body.find_first_of(" \n") == std::string_view::npos;
    return says("urlencoded") || (type.empty() && looks_like_form) ? Part::form : Part::other_body;
}

/// Follows a text from its start, to know how a value must be written at each point.
class Place {
public:
    explicit Place(Part part) : part_{part} {}

    void pass(std::string_view text) {
        at_start_ = false;
        in_query_ = in_query_ || (part_ == Part::path && text.find('?') != std::string_view::npos);
        if (part_ != Part::json) return;
        for (const char c : text) {
            if (c == '"' && !escaped_) quoted_ = !quoted_;
            escaped_ = c == '\\' && !escaped_;
        }
    }

    [[nodiscard]] bool is_in_query() const { return in_query_; }

    /// For text that is taken to be encoded already.
    [[nodiscard]] Encoding loose() const {
        if (part_ == Part::path) return at_start_ ? Encoding::url : Encoding::url_text;
        return part_ == Part::header ? Encoding::header : Encoding::none;
    }

    [[nodiscard]] Encoding strict() const {
        switch (part_) {
            case Part::path: return at_start_ ? Encoding::url : Encoding::url_part;
            case Part::form: return Encoding::url_part;
            case Part::json: return quoted_ ? Encoding::json_string : Encoding::json_value;
            case Part::xml: return Encoding::xml;
            default: return loose();
        }
    }

private:
    Part part_;
    bool at_start_ = true;
    bool in_query_ = false;
    bool quoted_ = false;
    bool escaped_ = false;
};

unsigned index_in(std::vector<std::string>& names, std::string_view name) {
    const auto index = static_cast<unsigned>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) names.emplace_back(name);
    return index;
}

/// As a spreadsheet shows one: 3,10 or 1,200 or $2.50.
bool is_formatted_number(std::string_view cell) {
    const std::string text = replace_all(replace_all(cell, "€", "$"), "£", "$");
    return text.find_first_of("0123456789") != std::string::npos &&
           text.find_first_of(",$%") != std::string::npos &&
           text.find_first_not_of("0123456789,.+-$% ") == std::string::npos;
}

/// Outside JSON's quotes, a cell that is no plain number goes as a string. That must not befall a column of
/// numbers.
void require_plain_numbers(std::string_view name, const loadgen::Variable& variable, unsigned column) {
    const auto refuse = [&](const char* what, std::uint64_t row) {
        throw UsageError{
            fmt::format("{{{0}}} stands for a JSON number, but its column in {1} has {2}, as in row {3}. "
                        "Save numbers like "
                        "1234.5, or write \"{{{0}}}\" to send them as text.",
                        name, variable.file, what, row + 1)};
    };
    std::optional<std::uint64_t> first_text;
    bool has_number = false;
    for (std::uint64_t row = 0; row < variable.rows; ++row) {
        const std::string& cell = (*variable.cells)[row * variable.columns + column];
        if (encoded(cell, Encoding::json_value) == cell) {
            has_number = has_number || cell.find_first_of("-0123456789") == 0;
        } else if (is_formatted_number(cell)) {
            refuse("decimal commas, commas between thousands, or units", row);
        } else if (!first_text) {
            first_text = row;
        }
    }
    if (has_number && first_text) refuse("text or an empty cell among its numbers", *first_text);
}

class ScenarioWriter {
public:
    ScenarioWriter(const Traffic& traffic, Secrets& secrets) : traffic_{traffic}, secrets_{secrets} {
        scenario_.keeps_cookies = std::ranges::any_of(
            traffic.routes, [](const RouteSpec& route) { return route.role != loadgen::Route::Role::entry; });
    }

    loadgen::Scenario write() && {
        for (std::size_t index = 0; index < traffic_.routes.size(); ++index) {
            const RouteSpec& spec = traffic_.routes[index];
            in_login_ = in_login_ || spec.role == loadgen::Route::Role::login;
            captured_ = traffic_.captured_before(index);
            loadgen::Route route{
                request_for(spec.request),
                {.status = spec.expect.status,
                 .may_redirect = in_login_,
                 .body_contains = spec.request.method == "HEAD" ? "" : spec.expect.body_contains,
                 .failures = spec.expect.failures},
                spec.role,
                spec.weight};
            for (const auto& [name, capture] : spec.captures)
                route.captures.push_back({capture.source, capture.where, index_in(scenario_.captures, name)});
            scenario_.routes.push_back(std::move(route));
        }
        return std::move(scenario_);
    }

private:
    loadgen::Request request_for(const RequestSpec& spec) {
        loadgen::Request wire{.bytes = spec.method + " "};
        append(spec.path, Part::path, wire);
        wire.bytes += " HTTP/1.1\r\n";
        // No port in it, so that every server gets the very same bytes.
        if (spec.find_header("host") == nullptr) wire.bytes += "Host: localhost\r\n";
        const loadgen::Header* cookies = spec.find_header("cookie");
        for (const loadgen::Header& header : spec.headers) {
            wire.bytes += header.name + ": ";
            secrets_.add_header(header.name, header.value);
            if (!append_basic_credentials(header, wire)) append(header.value, Part::header, wire);
            if (scenario_.keeps_cookies && &header == cookies) wire.add({Slot::Kind::more_cookies});
            wire.bytes += "\r\n";
        }
        if (scenario_.keeps_cookies && cookies == nullptr) wire.add({Slot::Kind::cookie_header});
        if (wire.bytes.size() > max_head_bytes) {
            throw UsageError{fmt::format(
                "the request's path and headers pass the limit of {} bytes. Shorten them.", max_head_bytes)};
        }
        append_body(spec, wire);
        return wire;
    }

    /// `Basic ${NAME}` may be given user:password. Base64 has no colon, so it is not encoded yet.
    bool append_basic_credentials(const loadgen::Header& header, loadgen::Request& wire) {
        const std::vector<Piece> pieces = pieces_of(header.value);
        if (!lowered(header.name).ends_with("authorization") || pieces.size() != 2 ||
            lowered(pieces[0].text) != "basic " || pieces[1].kind != Piece::Kind::secret)
            return false;
        const std::string& pair = secrets_.look_up(std::string{pieces[1].text});
        const std::size_t colon = pair.find(':');
        if (colon == std::string::npos) return false;
        secrets_.add_captured({pair.substr(colon + 1)});
        wire.bytes.append(pieces[0].text).append(base64_encoded(pair));
        return true;
    }

    void append_body(const RequestSpec& spec, loadgen::Request& wire) {
        loadgen::Request body;
        spec.body_is_literal ? void(body.bytes = spec.body) : append(spec.body, kind_of_body(spec), body);
        const bool has_body = !body.bytes.empty() || !body.slots.empty();
        const bool is_chunked = spec.is_chunked && has_body;
        if (is_chunked) {
            wire.bytes += "Transfer-Encoding: chunked\r\n";
        } else if (has_body || spec.method == "POST" || spec.method == "PUT" || spec.method == "PATCH") {
            wire.bytes += "Content-Length: ";
            body.slots.empty() ? void(wire.bytes += std::to_string(body.bytes.size()))
                               : wire.add({Slot::Kind::body_length});
            wire.bytes += "\r\n";
        }
        wire.bytes += "\r\n";
        if (is_chunked && body.slots.empty()) {
            wire.bytes += fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", body.bytes.size(), body.bytes);
            return;
        }
        if (!body.slots.empty()) wire.add({Slot::Kind::body_start});
        for (Slot slot : body.slots) {
            slot.offset += wire.bytes.size();
            wire.slots.push_back(slot);
        }
        wire.bytes += body.bytes;
        if (!is_chunked) return;
        wire.add({Slot::Kind::chunk_end});
        wire.bytes += "0\r\n\r\n";
    }

    void append(std::string_view text, Part part, loadgen::Request& out) {
        Place place{part};
        const Encoding as_written = part == Part::path ? Encoding::url_text : Encoding::none;
        for (const Piece& piece : pieces_of(text)) {
            if (piece.kind == Piece::Kind::text) {
                append_encoded(out.bytes, piece.text, as_written);
            } else if (piece.kind == Piece::Kind::secret) {
                append_secret(std::string{piece.text}, part, place, out);
            } else if (const auto slot = slot_for(piece.text, place)) {
                out.add(*slot);
            } else {
                append_encoded(out.bytes, fmt::format("{{{}}}", piece.text), as_written);
            }
            place.pass(piece.text);
        }
    }

    void append_secret(const std::string& name, Part part, const Place& place, loadgen::Request& out) {
        const std::string& value = secrets_.look_up(name);
        if ((part == Part::path || part == Part::header) && value.find_first_of("\r\n") != std::string::npos)
            throw UsageError{
                fmt::format("${{{}}} holds a line break, which only a body may. Remove it.", name)};
        // A lone [request] sends a secret as it stands, so its users have escaped theirs already.
        const bool is_escaped =
            !traffic_.is_plain() && (part == Part::form || part == Part::xml || place.is_in_query() ||
                                     place.strict() == Encoding::json_string);
        append_encoded(out.bytes, value, is_escaped ? place.strict() : place.loose());
    }

    std::optional<Slot> slot_for(std::string_view name, const Place& place) {
        if (name == "seq") return Slot{Slot::Kind::sequence};
        if (captured_.contains(name))
            return Slot{.kind = Slot::Kind::capture,
                        .index = index_in(scenario_.captures, name),
                        .encoding = place.strict()};
        const auto found = traffic_.variable_for(name);
        if (!found) return std::nullopt;
        const VariableSpec& spec = traffic_.variables.at(found->first);
        const unsigned index = index_in(variable_names_, found->first);
        if (index == scenario_.variables.size()) scenario_.variables.push_back(spec.values);
        if (in_login_) scenario_.variables[index].names_the_user = true;
        if (!spec.values.file.empty()) secrets_.add_file(spec.values.cells);
        if (!spec.values.file.empty() && !spec.is_raw && place.strict() == Encoding::json_value)
            require_plain_numbers(name, spec.values, found->second);
        return Slot{.kind = Slot::Kind::variable,
                    .index = index,
                    .column = found->second,
                    .encoding = spec.is_raw ? place.loose() : place.strict()};
    }

    const Traffic& traffic_;
    Secrets& secrets_;
    loadgen::Scenario scenario_;
    std::vector<std::string> variable_names_;  ///< Of the scenario's variables.
    bool in_login_ = false;
    std::set<std::string, std::less<>> captured_;  ///< Before the route that is being written.
};

}  // namespace

loadgen::Scenario to_wire(const Traffic& traffic, Secrets& secrets) {
    return ScenarioWriter{traffic, secrets}.write();
}

}  // namespace layerbench
