#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "loadgen/scenario.hpp"

// What a profile asks to be sent, as the user wrote it: `${NAME}` and `{name}` are still in place.
namespace layerbench {

struct RequestSpec {
    std::string method = "GET";
    std::string path = "/";
    std::vector<loadgen::Header> headers;
    std::string body;
    bool body_is_literal = false;  ///< A body file that is not text goes out untouched.
    bool is_chunked = false;

    [[nodiscard]] const loadgen::Header* find_header(std::string_view name) const;
    /// It takes the place of any that has its name.
    void set_header(loadgen::Header header);
    /// The path, the headers' values and the body, as far as they may hold placeholders.
    [[nodiscard]] std::vector<std::string_view> texts() const;
};

struct ExpectSpec {
    std::optional<int> status;
    std::string body_contains;
    bool body_varies = false;
    std::vector<int> failures;
};

struct CaptureSpec {
    loadgen::Capture::Source source = loadgen::Capture::Source::json;
    std::string where;
};

struct RouteSpec {
    std::string name;  ///< Empty for a profile's lone `[request]`.
    loadgen::Route::Role role = loadgen::Route::Role::entry;
    double weight = 1;
    RequestSpec request;
    ExpectSpec expect;
    std::map<std::string, CaptureSpec> captures;
};

struct VariableSpec {
    loadgen::Variable values;
    std::vector<std::string> columns;  ///< Their names, for a table that has them.
    bool is_raw = false;               ///< Its values are encoded already.
};

using Variables = std::map<std::string, VariableSpec, std::less<>>;

/// All that a profile sends, with what its routes share worked in.
struct Traffic {
    std::vector<RouteSpec> routes;  ///< The mix, and then the login.
    Variables variables;

    /// Whether it is a lone `[request]`, with no variables and no login.
    [[nodiscard]] bool is_plain() const {
        return routes.size() == 1 && routes[0].name.empty() && variables.empty();
    }

    /// The captures that are sure to have been made when this route is sent.
    [[nodiscard]] std::set<std::string, std::less<>> captured_before(std::size_t route) const;

    /// The variable and column that `{name}` or `{name.column}` stands for. Where no column has
    /// that very name, case and punctuation do not count.
    [[nodiscard]] std::optional<std::pair<std::string, unsigned>> variable_for(std::string_view name) const;

    /// A scenario with only the routes' roles and weights, which needs no secret.
    [[nodiscard]] loadgen::Scenario outline() const;

    /// It changes whenever what is sent does. The secrets' values are no part of it.
    [[nodiscard]] std::string hash() const;
};

/// A stretch of a request's text.
struct Piece {
    enum class Kind {
        text,
        secret,  ///< `${NAME}`.
        name,    ///< `{name}`, whether or not anything has that name.
    };

    Kind kind;
    std::string_view text;  ///< Without the braces.
};

std::vector<Piece> pieces_of(std::string_view text);

/// `text` with nothing that a profile would take for `${NAME}`.
std::string as_literal(std::string_view text);

/// `text` with `change` applied to what would be sent of each stretch between its `${NAME}`s.
std::string with_literals_changed(std::string_view text,
                                  const std::function<std::string(std::string_view)>& change);

}  // namespace layerbench
