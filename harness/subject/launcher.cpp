#include "harness/subject/launcher.hpp"

#include "harness/config/routes.hpp"

namespace layerbench {

Launcher::Launcher(const Setup& setup, ProblemLog& problems, const Progress& progress)
    : setup_{setup},
      problems_{problems},
      dependencies_{setup.profile, setup.dependency_cpus(), problems, progress},
      generator_interrupts_{setup.cpus.overlaps() ? std::vector<int>{} : setup.cpus.load} {
    for (const std::string& word : check_names(setup.traffic))
        problems.note(ProblemCode::unknown_name, {}, word);
    if (!setup.cpus.overlaps()) {
        if (const std::string flaw = flaw_in(setup.cpus); !flaw.empty())
            problems.note(ProblemCode::adjusted, {}, flaw);
        return;
    }
    problems.note(ProblemCode::shared_cpu, {},
                  "Generator and server share a CPU, so req/s and latency measure both, and CPU per request "
                  "includes switching between them. Allow two CPUs or more.");
}

}  // namespace layerbench
