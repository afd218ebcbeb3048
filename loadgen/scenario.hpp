#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "loadgen/encoding.hpp"
#include "loadgen/reply_parser.hpp"
#include "loadgen/variable.hpp"

namespace layerbench::loadgen {

/// A place in a request that is filled in each time it is sent.
struct Slot {
    enum class Kind {
        sequence,
        variable,
        capture,
        cookie_header,  ///< A whole header line, if there are any cookies.
        more_cookies,   ///< At the end of a Cookie header that the request has already.
        body_length,
        body_start,
        chunk_end,  ///< Makes one chunk of what follows `body_start`.
        tag,        ///< For a control: see `base/route_tag.hpp`.
    };

    Kind kind = Kind::sequence;
    std::size_t offset = 0;  ///< Into the request's bytes.
    unsigned index = 0;      ///< Of the variable or the capture.
    unsigned column = 0;
    Encoding encoding = Encoding::none;
};

/// A request as it goes on the wire, less what its slots add.
struct Request {
    std::string bytes;
    std::vector<Slot> slots;  ///< In order.

    [[nodiscard]] bool is_head() const { return bytes.starts_with("HEAD "); }
    [[nodiscard]] bool has(Slot::Kind kind) const {
        return std::ranges::count(slots, kind, &Slot::kind) != 0;
    }

    /// Adds a slot at its present end.
    void add(Slot slot) {
        slot.offset = bytes.size();
        slots.push_back(slot);
    }

    /// `line` ends with CR LF.
    void add_header(std::string_view line);
    void add_tag();
};

/// What every reply must look like.
struct Expectation {
    std::optional<int> status;  ///< Any 2xx when absent.
    bool may_redirect = false;  ///< Or any 3xx, as from a login form.
    std::uint64_t min_body_bytes = 0;
    std::uint64_t max_body_bytes = std::numeric_limits<std::uint64_t>::max();
    std::optional<std::string> body;
    std::string body_contains;
    std::vector<int> failures;  ///< Statuses of failures that are expected. Their bodies are not checked.

    [[nodiscard]] bool is_failure(int reply_status) const {
        return std::ranges::count(failures, reply_status) != 0;
    }
    [[nodiscard]] bool needs_body() const { return body || !body_contains.empty(); }
};

/// A way in which a server failed to do the work.
struct Fault {
    enum class Kind {
        status,     ///< The wrong status.
        body,       ///< The wrong body, or the wrong length of it.
        malformed,  ///< Not HTTP, or cut short.
        surplus,    ///< More replies than requests.
        closed,     ///< A new connection was refused, or closed with no reply.
        stalled,    ///< No reply within the timeout.
        capture,    ///< The reply lacks what was to be captured.
        upgrade,    ///< It would not switch to WebSocket.
        tls,        ///< A handshake or a record failed.
        reset,      ///< A stream or a connection was ended with an error code.
    };

    Kind kind;
    std::string detail;            ///< Reads on from "the server".
    double events_per_second = 0;  ///< Where a recorded reply was given up while its stream still flowed.
    std::string request;           ///< Its method and path, where one request is to blame.
    unsigned route = 0;            ///< That request's.
};

/// "status 404", or "grpc-status 12 (UNIMPLEMENTED)".
std::string status_text(int status);

std::optional<Fault> check_reply(const Reply& reply, const Expectation& expectation);

/// A value to take from a reply, for later requests of the same connection.
struct Capture {
    enum class Source { json, header };

    Source source = Source::json;
    std::string where;         ///< A JSON pointer, or a header's name.
    unsigned index = 0;        ///< Among the scenario's `captures`.
    bool is_optional = false;  ///< A reply that lacks it gives "/", which suits a path too.
};

/// One kind of request. A visit is an entry or a login, and the follow-ups that come straight after it.
struct Route {
    enum class Role { entry, login, follow_up };

    Request request;
    Expectation expectation;
    Role role = Role::entry;
    double weight = 1;  ///< Of an entry.
    std::vector<Capture> captures;
};

/// What to send, and what must come back.
struct Scenario {
    std::vector<Route> routes;  ///< The mix, and then the login if there is one.
    std::vector<Variable> variables;
    std::vector<std::string> captures;  ///< Their names.
    bool keeps_cookies = false;
    unsigned events = 0;  ///< For a stream with no end: after this many, the reply counts as whole.

    /// One request, again and again.
    static Scenario of(Request request, Expectation expectation = {});

    /// How many routes come before the login.
    [[nodiscard]] unsigned mix_size() const;
    [[nodiscard]] bool has_login() const { return mix_size() < routes.size(); }
    [[nodiscard]] bool is_followed(unsigned route) const {
        return route + 1 < routes.size() && routes[route + 1].role == Route::Role::follow_up;
    }

    [[nodiscard]] std::vector<unsigned> entries() const;
    /// The entry with the most weight.
    [[nodiscard]] unsigned main_entry() const;
    /// How many requests a visit that starts at `entry` makes.
    [[nodiscard]] unsigned steps_from(unsigned entry) const;
    /// For each route of the mix, its share of all requests.
    [[nodiscard]] std::vector<double> shares() const;

    [[nodiscard]] bool has(Slot::Kind kind) const;
    /// Whether every request is the same, but for a sequence number.
    [[nodiscard]] bool is_one_request() const { return routes.size() == 1 && !has(Slot::Kind::variable); }
};

}  // namespace layerbench::loadgen
