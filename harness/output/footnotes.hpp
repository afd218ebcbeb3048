#pragma once

#include <string>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

/// One run's problems, and the reasons for its absent figures. Equal texts share a number.
class Footnotes {
public:
    Footnotes(const Result& result, const Run& run);

    /// The marks of this server's problems.
    std::string about(const std::string& server);
    /// Likewise for one of the `points` of a sweep, less the problems that all of them have.
    std::string at_point(const std::string& point, std::size_t points);

    /// The figure; or a dash, with the mark of its reason.
    std::string figure(const Figures& figures, Metric metric);

    /// The numbered notes, then the problems that no mark has pointed to.
    [[nodiscard]] std::string text() const;

private:
    std::string mark(const std::string& note);

    std::vector<Problem> problems_;
    std::vector<std::string> notes_;
};

}  // namespace layerbench
