#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/import/grouping.hpp"

namespace layerbench {

/// Turns what differs among a route's requests into a variable.
class ImportedVariables {
public:
    /// No variable gets a name that one of these requests has between braces already.
    explicit ImportedVariables(const std::vector<RouteGroup>& routes);

    /// The route's request, with placeholders for the variable that it is given.
    RequestSpec request_for(const RouteGroup& route);

    /// For the table `[variables]`.
    [[nodiscard]] const std::string& lines() const { return lines_; }
    /// The names in paths that the file itself left open, as in /users/{USER_ID}.
    [[nodiscard]] const std::set<std::string>& gaps() const { return gaps_; }
    /// Whether any list holds only a sample of its values.
    [[nodiscard]] bool has_sample() const { return has_sample_; }
    /// Whether any route's bodies differ, and it was given only the first.
    [[nodiscard]] bool has_lost_bodies() const { return has_lost_bodies_; }

private:
    std::string define(const std::string& wanted, const std::string& definition);

    std::map<std::string, std::string> definitions_;
    std::set<std::string> gaps_;
    std::string lines_;
    bool has_sample_ = false;
    bool has_lost_bodies_ = false;
};

}  // namespace layerbench
