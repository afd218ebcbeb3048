#pragma once

#include <string>

#include "harness/measure/checks/check_steps.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {

/// A load that asks more of a server than the profile does. One that cannot bear it is still valid, as long
/// as it lives. Of a mix it sends only the main entry, so that bursts are alike, and all as one user.
class ExtraLoad {
public:
    /// With `resumes`, a connection that is opened again offers its last TLS session.
    ExtraLoad(const CheckedServer& checked, unsigned connections, unsigned requests_per_connection,
              bool resumes = false);

    /// Returns how many requests were answered. None are after a failure.
    double run(loadgen::Burst burst);

    /// Runs the burst. Returns 0 if nothing was answered.
    double cpu_ns_per_request(const loadgen::Burst& burst);

    [[nodiscard]] unsigned connections() const { return generator_.workload().connections; }
    [[nodiscard]] const std::string& failure() const { return failure_; }
    [[nodiscard]] unsigned still_open();

private:
    const CheckedServer& checked_;
    loadgen::Generator generator_;
    std::string failure_;
};

}  // namespace layerbench
