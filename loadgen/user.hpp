#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loadgen/cookies.hpp"
#include "loadgen/order.hpp"

namespace layerbench::loadgen {

/// Who is at the end of one connection: the rows that they logged in with, their cookies, and what they have
/// captured. A user outlasts a socket.
class User {
public:
    /// `number` picks the rows of the variables that the login uses.
    User(const Scenario& scenario, std::uint64_t number);

    /// The same user in another scenario, which has the same routes and variables.
    [[nodiscard]] User in(const Scenario& scenario) const {
        User same = *this;
        same.scenario_ = &scenario;
        return same;
    }

    /// Appends the request to `out`. The first of a visit takes a new sequence number each time.
    void write(Call& call, std::string& out) const;

    /// Its method and path, with names in place of what was captured, and rows in place of a file's values.
    [[nodiscard]] std::string describe(const Call& call) const;

    /// Keeps a reply's cookies, and what its route captures.
    std::optional<Fault> learn(unsigned route, const Reply& reply);

    /// What they logged in with, what they have captured, and their cookies' values.
    [[nodiscard]] std::vector<std::string> secrets() const;

private:
    [[nodiscard]] std::uint64_t row_of(unsigned index, std::uint64_t draw) const;
    void write_variable(const Slot& slot, std::uint64_t draw, std::string& out) const;

    const Scenario* scenario_;
    std::uint64_t number_;
    bool needs_sequence_;
    CookieJar jar_;
    std::vector<std::string> captured_;
};

/// A route's request as a user who has not logged in would send it.
std::string example_of(const Scenario& scenario, unsigned route = 0);

}  // namespace layerbench::loadgen
