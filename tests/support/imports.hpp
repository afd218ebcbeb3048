#pragma once

#include <fmt/format.h>

#include "harness/config/routes.hpp"
#include "harness/config/selection.hpp"
#include "harness/config/sweep.hpp"
#include "harness/import/import.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {

class Imports : public ::testing::Test {
protected:
    /// Also checks that what was written is a profile, unless it says that a name needs values.
    Imported imported(const std::string& text, const std::optional<std::string>& format = {}) {
        workspace.write("input", text);
        Imported made = import_traffic(workspace.path() / "input", format);
        workspace.write(project_file, made.profile);
        EXPECT_EQ(refusal_of([&] { check_names(traffic()); }).empty(),
                  made.summary.find("needs values") == std::string::npos)
            << made.profile;
        return made;
    }

    /// That of the last import.
    [[nodiscard]] Traffic traffic() const {
        return traffic_of(select_profiles({}, workspace.path()).front());
    }

    /// The method, the path and any body of each route.
    std::vector<std::string> routes_in(const std::string& text,
                                       const std::optional<std::string>& format = {}) {
        summary = imported(text, format).summary;
        std::vector<std::string> routes;
        for (const RouteSpec& route : traffic().routes) {
            const RequestSpec& request = route.request;
            routes.push_back(request.method + " " + request.path +
                             (request.body.empty() ? "" : " " + request.body));
        }
        return routes;
    }

    /// Of the last import. Empty if it has none.
    [[nodiscard]] std::string header(const std::string& name, std::size_t route = 0) const {
        const RequestSpec request = traffic().routes.at(route).request;
        return request.find_header(name) == nullptr ? "" : request.find_header(name)->value;
    }

    static std::string logged(const std::string& request, int status = 200) {
        return fmt::format("::1 - - [10/Oct/2025:13:55:36 +0000] \"{} HTTP/1.1\" {} 5 \"-\" \"x\"\n", request,
                           status);
    }

    Workspace workspace;
    std::string summary;  ///< Of the last `routes_in`.
};

}  // namespace layerbench::testing
