#pragma once

#include <memory>

#include "harness/load/load_source.hpp"
#include "harness/load/remote_generators.hpp"
#include "harness/subject/server.hpp"

namespace layerbench {

/// Refuses a profile whose turns need wrk when it is missing, or demand of wrk what it cannot do.
void check_generator(const Profile& profile);

/// Why wrk cannot take this examined subject's turns. Empty if it can.
std::string obstacle_to_wrk(const Profile& profile, const Subject& subject);

/// Chooses which source of load takes a profile's turns, and opens it.
class LoadSources {
public:
    /// The conditions for this subject's turns. Whatever differs from what was asked is noted. The first
    /// profile that needs remote generators starts them, and they run for as long as this object lives.
    Conditions plan(const Setup& setup, const Subject& subject, ProblemLog& problems, Progress& progress);

    /// The source that planned conditions name.
    std::unique_ptr<LoadSource> open(Server& server, const Conditions& conditions);

private:
    RemoteGenerators remote_;
};

}  // namespace layerbench
