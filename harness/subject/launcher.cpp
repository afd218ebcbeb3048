#include "harness/subject/launcher.hpp"

#include "harness/config/routes.hpp"

namespace layerbench {

Launcher::Launcher(Setup setup, ProblemLog& problems, const Progress& progress)
    : setup_{std::move(setup)},
      problems_{problems},
      progress_{progress},
      dependencies_{setup_.profile, setup_.dependency_cpus(), problems, progress},
      generator_interrupts_{setup_.cpus.overlaps() ? std::vector<int>{} : setup_.cpus.load} {
    for (const std::string& word : check_names(setup_.traffic))
        problems.note(ProblemCode::unknown_name, {}, word);
    if (!setup_.cpus.overlaps()) {
        if (const std::string flaw = flaw_in(setup_.cpus); !flaw.empty())
            problems.note(ProblemCode::adjusted, {}, flaw);
        return;
    }
    problems.note(ProblemCode::shared_cpu, {},
                  "Generator and server share a CPU, so req/s and latency measure both, and CPU per request "
                  "includes switching between them. Allow two CPUs or more.");
}

Dependencies& Launcher::dependencies_of(const Subject& subject) {
    if (subject.dependency_owner == DependencyOwner::all) return dependencies_;
    if (own_dependencies_.contains(subject.dependency_owner))
        return own_dependencies_.at(subject.dependency_owner);
    Profile profile = setup_.profile;
    profile.dependencies = subject.dependencies.value_or(profile.dependencies);
    try {
        return own_dependencies_
            .try_emplace(subject.dependency_owner, profile, setup_.dependency_cpus(), problems_, progress_,
                         &dependencies_)
            .first->second;
    } catch (InvalidRun& invalid) {
        invalid.problem.message +=
            "\nThat was a second instance, since each side gets its own. Keep its files in {dir} and have it "
            "listen on {port} alone, or set shared = true for it.";
        throw;
    }
}

void Launcher::lower_connections(unsigned connections) {
    LoadSpec& load = setup_.profile.load;
    if (connections >= load.connections) return;
    load.connections_asked = load.connections_asked.value_or(load.connections);
    load.connections = connections;
    setup_.load_threads = std::min(setup_.load_threads, connections);
}

}  // namespace layerbench
