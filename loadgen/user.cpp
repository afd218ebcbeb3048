#include "loadgen/user.hpp"

#include <fmt/format.h>

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <span>

#include "base/route_tag.hpp"
#include "loadgen/content.hpp"
#include "loadgen/sequence.hpp"

namespace layerbench::loadgen {
namespace {

constexpr std::size_t nowhere = std::string::npos;

void append_number(std::string& out, auto number) {
    const fmt::format_int digits{number};
    out.append(digits.data(), digits.size());
}

std::optional<std::string> json_at(const std::string& body, const std::string& pointer) {
    std::array<unsigned char, 4096> room;
    boost::json::monotonic_resource memory{room.data(), room.size()};
    boost::system::error_code error;
    const boost::json::value document = boost::json::parse(body, error, &memory);
    const boost::json::value* found = error ? nullptr : document.find_pointer(pointer, error);
    if (found == nullptr || found->is_null()) return std::nullopt;
    if (found->is_double()) return fmt::to_string(found->get_double());
    return found->is_string() ? std::string{found->get_string()} : boost::json::serialize(*found);
}

std::optional<std::string> value_of(const Capture& capture, const Reply& reply) {
    if (capture.source == Capture::Source::json) return json_at(text_of(reply), capture.where);
    for (const Header& header : reply.headers) {
        if (equal_ignoring_case(header.name, capture.where)) return header.value;
    }
    return std::nullopt;
}

}  // namespace

User::User(const Scenario& scenario, std::uint64_t number)
    : scenario_{&scenario},
      number_{number},
      needs_sequence_{scenario.has(Slot::Kind::sequence)},
      captured_(scenario.captures.size()) {}

void User::write(Call& call, std::string& out) const {
    const Route& route = scenario_->routes[call.route];
    if (needs_sequence_ && route.role != Route::Role::follow_up) call.sequence = reserve_sequence(1);
    const std::size_t start = out.size();
    std::size_t copied = 0;
    std::size_t length_at = nowhere;
    std::size_t body_at = nowhere;
    std::size_t tag_at = nowhere;
    for (const Slot& slot : route.request.slots) {
        out.append(route.request.bytes, copied, slot.offset - copied);
        copied = slot.offset;
        switch (slot.kind) {
            case Slot::Kind::sequence: append_number(out, call.sequence); break;
            case Slot::Kind::variable: write_variable(slot, call.draw, out); break;
            case Slot::Kind::capture: append_encoded(out, captured_[slot.index], slot.encoding); break;
            case Slot::Kind::cookie_header:
                if (jar_.write("Cookie: ", out)) out.append("\r\n");
                break;
            case Slot::Kind::more_cookies: jar_.write("; ", out); break;
            case Slot::Kind::body_length: length_at = out.size(); break;
            case Slot::Kind::body_start: body_at = out.size(); break;
            case Slot::Kind::chunk_end:
                if (out.size() > body_at)
                    out.insert(body_at, fmt::format("{:x}\r\n", out.size() - body_at)).append("\r\n");
                break;
            case Slot::Kind::tag: tag_at = out.size(); out.append(RouteTag::size, '0');
        }
    }
    out.append(route.request.bytes, copied);
    if (length_at != nowhere) out.insert(length_at, fmt::format_int{out.size() - body_at}.c_str());
    if (tag_at != nowhere) RouteTag{call.route, out.size() - start}.write_to(&out[tag_at]);
}

std::uint64_t User::row_of(unsigned index, std::uint64_t draw) const {
    const Variable& variable = scenario_->variables[index];
    return variable.names_the_user ? number_ % variable.rows : variable.row_for(seed_for(draw, index));
}

void User::write_variable(const Slot& slot, std::uint64_t draw, std::string& out) const {
    const Variable& variable = scenario_->variables[slot.index];
    const std::uint64_t row = row_of(slot.index, draw);
    if (variable.cells)
        return append_encoded(out, (*variable.cells)[row * variable.columns + slot.column], slot.encoding);
    if (slot.encoding == Encoding::url) out += '/';
    append_number(out, variable.first + static_cast<std::int64_t>(row));
}

std::string User::describe(const Call& call) const {
    const Request& request = scenario_->routes[call.route].request;
    const std::size_t end = std::min(request.bytes.size(), request.bytes.find(" HTTP/1."));
    std::string line;
    std::size_t copied = 0;
    for (const Slot& slot : request.slots) {
        if (slot.offset > end) break;
        line.append(request.bytes, copied, slot.offset - copied);
        copied = slot.offset;
        if (slot.kind == Slot::Kind::sequence) line += "{seq}";
        if (slot.kind == Slot::Kind::capture) line += "{" + scenario_->captures[slot.index] + "}";
        if (slot.kind != Slot::Kind::variable) continue;
        if (scenario_->variables[slot.index].file.empty()) {
            write_variable(slot, call.draw, line);
        } else {
            line += "***";
        }
    }
    line.append(request.bytes, copied, end - copied);
    for (unsigned index = 0; index < scenario_->variables.size(); ++index) {
        const Variable& variable = scenario_->variables[index];
        const bool is_used = std::ranges::any_of(request.slots, [&](const Slot& slot) {
            return slot.kind == Slot::Kind::variable && slot.index == index;
        });
        if (is_used && !variable.file.empty() && call.route < scenario_->mix_size())
            line += fmt::format(", with row {} of {}", row_of(index, call.draw) + 1, variable.file);
    }
    const auto users = std::ranges::find(scenario_->variables, true, &Variable::names_the_user);
    if (call.route >= scenario_->mix_size() && users != scenario_->variables.end() && users->cells)
        line += fmt::format(", as the user of row {}", number_ % users->rows + 1);
    return line;
}

std::optional<Fault> User::learn(unsigned route, const Reply& reply) {
    if (scenario_->keeps_cookies) {
        for (const Header& header : reply.headers) {
            if (equal_ignoring_case(header.name, "set-cookie")) jar_.set(header.value);
        }
    }
    for (const Capture& capture : scenario_->routes[route].captures) {
        auto value = value_of(capture, reply);
        if (!value && capture.is_optional) value = "/";
        if (!value) {
            return Fault{Fault::Kind::capture,
                         fmt::format("sent no {} {}, from which {{{}}} is captured",
                                     capture.source == Capture::Source::json ? "JSON value at" : "header",
                                     capture.where, scenario_->captures[capture.index])};
        }
        captured_[capture.index] = std::move(*value);
    }
    return std::nullopt;
}

std::vector<std::string> User::secrets() const {
    std::vector<std::string> all = captured_;
    for (const std::string& value : jar_.values()) all.push_back(value);
    for (const Route& step : std::span{scenario_->routes}.subspan(scenario_->mix_size())) {
        for (Slot slot : step.request.slots) {
            slot.encoding = Encoding::none;
            if (slot.kind == Slot::Kind::variable) write_variable(slot, 0, all.emplace_back());
        }
    }
    return all;
}

std::string example_of(const Scenario& scenario, unsigned route) {
    Call call{.route = route};
    std::string bytes;
    User{scenario, 0}.write(call, bytes);
    return bytes;
}

}  // namespace layerbench::loadgen
