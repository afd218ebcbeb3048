#pragma once

// Carries a context across services in Beast's messages: `traceparent` and `baggage` on the way
// out, and `Server-Timing` on the way back.

#include <boost/beast/http/fields.hpp>

#include "context.hpp"

namespace layerbench::probe {

template <typename Allocator>
using Fields = boost::beast::http::basic_fields<Allocator>;

inline namespace LAYERBENCH_PROBE_MODE {

/// In a server: joins the trace that a request carries. It allocates only if there is one.
template <typename Allocator>
void read_request(Context& context, const Fields<Allocator>& request) {
    if (!compiled_in) return;
    std::string_view traceparent;
    unsigned traceparents = 0;
    // One pass costs less than two lookups, for the headers that a request has.
    for (const auto& field : request) {
        if (field.name() != boost::beast::http::field::unknown) continue;
        if (boost::beast::iequals(field.name_string(), "baggage"))
            context.trace().baggage.receive(field.value());
        if (!boost::beast::iequals(field.name_string(), "traceparent")) continue;
        traceparent = field.value();
        ++traceparents;
    }
    if (traceparents != 1 || !context.trace().receive(traceparent)) return;
    for (const auto& field : request) {
        if (boost::beast::iequals(field.name_string(), "tracestate"))
            context.trace().receive_state(field.value());
    }
}

/// In a server: reports the outcome so far, to a caller that sent a trace. Others are told nothing.
template <typename Allocator>
void write_response(const Context& context, Fields<Allocator>& response) {
    if (compiled_in && context.continues_trace())
        response.insert("Server-Timing", to_server_timing(context.report()));
}

/// In a client: passes the trace on, starting one if need be.
template <typename Allocator>
void write_request(Context& context, Fields<Allocator>& request) {
    if (!compiled_in) return;
    request.set("traceparent", context.trace().traceparent());
    if (const std::string& state = context.trace().tracestate(); !state.empty())
        request.set("tracestate", state);
    if (const std::string baggage = context.trace().baggage.header(); !baggage.empty())
        request.set("baggage", baggage);
}

/// In a client: adopts the upstream's report, and returns it.
template <typename Allocator>
std::optional<Report> read_response(Context& context, const Fields<Allocator>& response) {
    std::string header;
    for (auto [field, end] = response.equal_range("Server-Timing"); field != end; ++field) {
        header.append(std::string_view{field->value()}).append(",");
    }
    auto report = parse_server_timing(header);
    if (report) context.adopt(*report);
    return report;
}

}  // namespace LAYERBENCH_PROBE_MODE
}  // namespace layerbench::probe
