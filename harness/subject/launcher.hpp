#pragma once

#include <memory>

#include "harness/subject/server.hpp"

namespace layerbench {

/// Starts the servers of one set-up, and keeps their dependencies running for as long as it lives.
class Launcher {
public:
    /// Returns once the dependencies are ready.
    Launcher(Setup setup, ProblemLog& problems, const Progress& progress);

    /// A fresh process of the subject. It must not outlive the launcher or the subject.
    std::unique_ptr<Server> start(const Subject& subject, const Instrument& instrument = {}) {
        return std::make_unique<Server>(setup_, problems_, dependencies_of(subject), generator_interrupts_,
                                        subject, instrument);
    }

    /// Starts them, if the subject has its own and they are not running yet.
    Dependencies& dependencies_of(const Subject& subject);

    /// Stops all but the profile's own instance. No server that has them may be running.
    void stop_own_dependencies() { own_dependencies_.clear(); }

    /// From now on every server gets at most so many. No load may be running.
    void lower_connections(unsigned connections);

    [[nodiscard]] const Setup& setup() const { return setup_; }
    ProblemLog& problems() { return problems_; }

private:
    Setup setup_;
    ProblemLog& problems_;
    const Progress& progress_;
    Dependencies dependencies_;
    std::map<DependencyOwner, Dependencies> own_dependencies_;
    InterruptMeter generator_interrupts_;
};

}  // namespace layerbench
