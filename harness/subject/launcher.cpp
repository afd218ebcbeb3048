#include "harness/subject/launcher.hpp"

#include "harness/config/routes.hpp"

namespace layerbench {

Launcher::Launcher(Setup setup, ProblemLog& problems, const Progress& progress)
    : setup_{std::move(setup)},
      problems_{problems},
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

void Launcher::lower_connections(unsigned connections) {
    LoadSpec& load = setup_.profile.load;
    if (connections >= load.connections) return;
    load.connections_asked = load.connections_asked.value_or(load.connections);
    load.connections = connections;
    setup_.load_threads = std::min(setup_.load_threads, connections);
}

}  // namespace layerbench
