#pragma once

#include <vector>

#include "harness/subject/server.hpp"
#include "loadgen/fetch.hpp"

namespace layerbench {

/// One user of a running server, whose replies are checked and kept whole. A wrong one makes the run invalid.
class Visitor {
public:
    /// Logs in, if the profile has a login.
    explicit Visitor(Server& server);

    [[nodiscard]] const loadgen::Visit& login() const { return login_; }

    /// The replies to an entry and the steps that follow it. The same input gives the variables the same
    /// values.
    std::vector<loadgen::Fetched> visit(unsigned entry, unsigned input = 0);

private:
    loadgen::Visit checked(loadgen::Visit visit);

    Server& server_;
    loadgen::Workload workload_;
    loadgen::Fetcher fetcher_;
    loadgen::Visit login_;
};

}  // namespace layerbench
