#pragma once

#include <map>
#include <string>

#include "harness/model/inside.hpp"
#include "harness/model/wire.hpp"
#include "harness/system/files.hpp"
#include "harness/system/process.hpp"
#include "probe/tracker/telemetry.hpp"

namespace layerbench {

/// Running totals, by the name of the socket that gave them.
struct ProbeTotals {
    std::map<std::string, ProbeReading> probes;
    std::map<std::string, probe::Telemetry> trackers;
    std::string unreadable;
};

/// The folder through which a command's processes publish, if they link the probe library.
class ProbeReader {
public:
    ProbeReader();

    /// Whether a socket of this name is one through which a probe publishes.
    static bool is_published(const fs::path& socket);

    /// What to start the command with.
    [[nodiscard]] Environment environment() const;

    /// What that names, for a container to mount.
    [[nodiscard]] const fs::path& folder() const { return shared_; }

    /// Adds what is published now. For a dependency, that is its recorders alone.
    void read(ProbeTotals& into, const std::string& dependency = {}) const;

private:
    ScratchDir folder_;
    fs::path shared_;
};

/// What happened between two readings.
Inside inside_between(const ProbeTotals& before, const ProbeTotals& after);

/// A server may quote a request, and its secrets, in a note or a message.
probe::Snapshot redacted(probe::Snapshot snapshot, const Secrets& secrets);

}  // namespace layerbench
