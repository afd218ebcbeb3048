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
        return std::make_unique<Server>(setup_, problems_, dependencies_, generator_interrupts_, subject,
                                        instrument);
    }

    /// From now on every server gets at most so many. No load may be running.
    void lower_connections(unsigned connections);

    [[nodiscard]] const Setup& setup() const { return setup_; }
    ProblemLog& problems() { return problems_; }

private:
    Setup setup_;
    ProblemLog& problems_;
    Dependencies dependencies_;
    InterruptMeter generator_interrupts_;
};

}  // namespace layerbench
