#pragma once

#include <string>

#include "harness/measure/checks/check_steps.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {

/// For one request at a time on each connection, all as one user.
loadgen::Workload extra_workload(Server& server, unsigned connections, unsigned requests_per_connection = 0,
                                 bool resumes = false);

/// A load that asks more of a server than the profile does. One that cannot bear it is still valid, as long
/// as it lives. Of a mix it sends only one entry, so that bursts are alike.
class ExtraLoad {
public:
    ExtraLoad(const CheckedServer& checked, loadgen::Workload workload, unsigned entry);

    /// Of the main entry. With `resumes`, a connection that is opened again offers its last TLS session.
    ExtraLoad(const CheckedServer& checked, unsigned connections, unsigned requests_per_connection,
              bool resumes = false);

    /// Returns how many requests were answered. None are after a failure.
    double run(loadgen::Burst burst);

    /// Runs the burst. Returns 0 if nothing was answered.
    double cpu_ns_per_request(const loadgen::Burst& burst);

    [[nodiscard]] unsigned connections() const { return generator_.workload().connections; }
    [[nodiscard]] const std::optional<loadgen::Fault>& fault() const { return fault_; }
    [[nodiscard]] std::string failure() const { return fault_ ? fault_->detail : ""; }
    [[nodiscard]] double bytes_per_reply() const { return bytes_per_reply_; }  ///< In the latest burst.
    [[nodiscard]] unsigned still_open();

private:
    const CheckedServer& checked_;
    loadgen::Generator generator_;
    unsigned entry_;
    std::optional<loadgen::Fault> fault_;
    double bytes_per_reply_ = 0;
};

}  // namespace layerbench
