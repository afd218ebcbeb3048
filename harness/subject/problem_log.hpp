#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/problem.hpp"
#include "harness/model/profile.hpp"
#include "harness/model/wire.hpp"

namespace layerbench {

/// Where the measurements of one profile, or one point of a sweep, report their problems.
class ProblemLog {
public:
    ProblemLog(std::vector<Problem>& problems, const Profile& profile, const Secrets& secrets)
        : problems_{problems},
          profile_{profile.name},
          point_{describe_point(profile.point)},
          secrets_{secrets} {}

    /// `server` is empty for what concerns the whole run.
    void note(ProblemCode code, const std::string& server, const std::string& message);

    /// Makes the run invalid, by throwing InvalidRun. The last lines of `output` are kept, without secrets:
    /// the log's own, or `more_secrets` if given, which must hold those too.
    [[noreturn]] void fail(ProblemCode code, const std::string& server, const std::string& message,
                           std::string_view output = {}, const Secrets* more_secrets = nullptr) const;

    /// Runs `measure`, and again if the harness was stopped meanwhile, as by Ctrl-Z. What a spoiled attempt
    /// noted is forgotten, and so is its failure, unless a server ended.
    void without_stops(const std::function<void()>& measure);

    /// What must be kept out of a message that quotes a server.
    [[nodiscard]] const Secrets& secrets() const { return secrets_; }

private:
    std::vector<Problem>& problems_;
    std::string profile_;
    std::string point_;
    const Secrets& secrets_;
};

}  // namespace layerbench
