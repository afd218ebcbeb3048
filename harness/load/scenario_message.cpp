// A scenario as it goes to a remote generator.

#include "harness/load/message_fields.hpp"
#include "harness/load/messages.hpp"

namespace layerbench {
namespace {

using boost::algorithm::hex;
using loadgen::Slot;

boost::json::object route_message(const loadgen::Route& route) {
    const loadgen::Expectation& expected = route.expectation;
    boost::json::object message{{"request", hex(route.request.bytes)},
                                {"role", static_cast<int>(route.role)},
                                {"weight", route.weight},
                                {"may_redirect", expected.may_redirect},
                                {"min_body_bytes", expected.min_body_bytes},
                                {"max_body_bytes", expected.max_body_bytes},
                                {"body_contains", hex(expected.body_contains)},
                                {"failures", boost::json::value_from(expected.failures)}};
    if (expected.status) message["status"] = *expected.status;
    if (expected.body) message["body"] = hex(*expected.body);
    boost::json::array& slots = message["slots"].emplace_array();
    for (const Slot& slot : route.request.slots) {
        slots.emplace_back(boost::json::object{{"kind", static_cast<int>(slot.kind)},
                                               {"offset", slot.offset},
                                               {"index", slot.index},
                                               {"column", slot.column},
                                               {"encoding", static_cast<int>(slot.encoding)}});
    }
    boost::json::array& captures = message["captures"].emplace_array();
    for (const loadgen::Capture& capture : route.captures) {
        captures.emplace_back(boost::json::object{{"source", static_cast<int>(capture.source)},
                                                  {"where", hex(capture.where)},
                                                  {"index", capture.index},
                                                  {"is_optional", capture.is_optional}});
    }
    return message;
}

loadgen::Route route_in(const Message& message) {
    loadgen::Route route{.request = {bytes_at(message, "request")},
                         .expectation = {.may_redirect = field<bool>(message, "may_redirect"),
                                         .min_body_bytes = field<std::uint64_t>(message, "min_body_bytes"),
                                         .max_body_bytes = field<std::uint64_t>(message, "max_body_bytes"),
                                         .body_contains = bytes_at(message, "body_contains"),
                                         .failures = field<std::vector<int>>(message, "failures")},
                         .role = choice_at<loadgen::Route::Role>(message, "role"),
                         .weight = field<double>(message, "weight")};
    if (message.as_object().contains("status")) route.expectation.status = field<int>(message, "status");
    if (message.as_object().contains("body")) route.expectation.body = bytes_at(message, "body");
    for (const Message& slot : message.at("slots").as_array()) {
        route.request.slots.push_back({choice_at<Slot::Kind>(slot, "kind"),
                                       field<std::size_t>(slot, "offset"), field<unsigned>(slot, "index"),
                                       field<unsigned>(slot, "column"),
                                       choice_at<loadgen::Encoding>(slot, "encoding")});
    }
    for (const Message& capture : message.at("captures").as_array()) {
        route.captures.push_back({choice_at<loadgen::Capture::Source>(capture, "source"),
                                  bytes_at(capture, "where"), field<unsigned>(capture, "index"),
                                  field<bool>(capture, "is_optional")});
    }
    return route;
}

boost::json::object variable_message(const loadgen::Variable& variable) {
    boost::json::object message{{"rows", variable.rows},
                                {"first", variable.first},
                                {"columns", variable.columns},
                                {"is_zipf", variable.is_zipf},
                                {"names_the_user", variable.names_the_user},
                                {"file", hex(variable.file)}};
    if (variable.cells) message["cells"] = to_message(*variable.cells);
    return message;
}

loadgen::Variable variable_in(const Message& message) {
    loadgen::Variable variable{.rows = field<std::uint64_t>(message, "rows"),
                               .first = field<std::int64_t>(message, "first"),
                               .columns = field<unsigned>(message, "columns"),
                               .is_zipf = field<bool>(message, "is_zipf"),
                               .names_the_user = field<bool>(message, "names_the_user"),
                               .file = bytes_at(message, "file")};
    if (message.as_object().contains("cells"))
        variable.cells = std::make_shared<const std::vector<std::string>>(texts_at(message, "cells"));
    return variable;
}

/// Whether it refers only to what it has.
bool is_whole(const loadgen::Scenario& scenario) {
    const auto is_filled = [](const loadgen::Variable& each) {
        return each.rows > 0 && (!each.cells || each.cells->size() == each.rows * each.columns);
    };
    const auto fits = [&](const loadgen::Route& route) {
        const auto slot_fits = [&](const Slot& slot) {
            if (slot.offset > route.request.bytes.size()) return false;
            if (slot.kind == Slot::Kind::capture) return slot.index < scenario.captures.size();
            return slot.kind != Slot::Kind::variable ||
                   (slot.index < scenario.variables.size() &&
                    slot.column < scenario.variables[slot.index].columns);
        };
        return std::ranges::all_of(route.request.slots, slot_fits) &&
               std::ranges::all_of(route.captures, [&](const loadgen::Capture& each) {
                   return each.index < scenario.captures.size();
               });
    };
    return !scenario.entries().empty() && std::ranges::all_of(scenario.variables, is_filled) &&
           std::ranges::all_of(scenario.routes, fits);
}

}  // namespace

boost::json::object to_message(const loadgen::Scenario& scenario) {
    boost::json::object message{{"keeps_cookies", scenario.keeps_cookies}, {"events", scenario.events}};
    message["captures"] = to_message(scenario.captures);
    std::ranges::transform(scenario.routes, std::back_inserter(message["routes"].emplace_array()),
                           route_message);
    std::ranges::transform(scenario.variables, std::back_inserter(message["variables"].emplace_array()),
                           variable_message);
    return message;
}

loadgen::Scenario scenario_in(const Message& message) {
    loadgen::Scenario scenario{.captures = texts_at(message, "captures"),
                               .keeps_cookies = field<bool>(message, "keeps_cookies"),
                               .events = field<unsigned>(message, "events")};
    std::ranges::transform(message.at("routes").as_array(), std::back_inserter(scenario.routes), route_in);
    std::ranges::transform(message.at("variables").as_array(), std::back_inserter(scenario.variables),
                           variable_in);
    if (!is_whole(scenario)) throw std::invalid_argument{"the workload is impossible"};
    return scenario;
}

}  // namespace layerbench
