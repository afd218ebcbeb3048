#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "harness/analysis/replies/replies.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/subject/launcher.hpp"
#include "harness/system/cpu_meter.hpp"

namespace layerbench {

/// One burst of load, and the CPU time that it took.
struct Spent {
    LoadReport report;
    std::optional<double> cpu_ns;  ///< Absent where the server's clock could not be read.
    std::map<std::string, double> dependency_cpu_ns;
};

/// One process in a rotation, with its connections and its clock.
class RotatedServer {
public:
    /// Starts it. With `is_timed`, one that never idles is stopped whenever it has no load.
    RotatedServer(Launcher& launcher, const Subject& subject, RotationSamples& samples, bool is_timed,
                  const Instrument& instrument = {});
    RotatedServer(RotatedServer&&) = delete;
    ~RotatedServer();

    /// Ends it, whatever state it is in, and starts another.
    void replace(Launcher& launcher);

    /// Opens new connections. The earlier ones are closed first: a pool may have no thread to spare.
    void connect(unsigned connections, const RotationPlan& plan);
    void disconnect();

    /// Counts what it fails to do, and holds any sampled replies against its first ones.
    LoadReport run(const loadgen::Burst& burst);

    /// `run`, between two readings of its clock.
    Spent measure(const loadgen::Burst& burst);

    /// All that it has spent and served so far, between bursts too.
    struct Work {
        Duration cpu{0};
        std::uint64_t requests = 0;
    };
    [[nodiscard]] Work work() const;

    /// Ends a life that was long enough to show work that is put off.
    void grow_old(const Work& at_birth);

    /// The last step of a rotation. One that has grown old is shut down, and that counts towards its life.
    void finish();

    [[nodiscard]] Server& server() const { return *server_; }
    [[nodiscard]] RotationSamples& samples() const { return samples_; }
    [[nodiscard]] Duration start_time() const { return start_time_; }
    [[nodiscard]] std::uint64_t requests() const { return requests_; }

private:
    [[nodiscard]] std::optional<Duration> cpu_at_rest();
    void set_stopped(bool stopped) const;
    void check_replies(const std::vector<loadgen::Sample>& replies);

    RotationSamples& samples_;
    std::unique_ptr<Server> server_;
    Duration start_time_{0};
    bool is_stopped_at_rest_;
    bool suits_meter_;
    bool is_known_at_rest_ = false;  ///< It has had no load since it was seen asleep.
    std::optional<Secrets> secrets_;
    std::map<unsigned, ReplyShape> shapes_;  ///< By route. Made when they are first needed.
    std::optional<BuiltinLoad> load_;
    std::optional<CpuMeter> meter_;
    std::uint64_t requests_ = 0;
    std::optional<Work> life_work_;
};

using RotatedServers = std::deque<RotatedServer>;

/// For how long an examined subject must be loaded at a time, for its CPU time to be read well and cheaply.
Duration shortest_run(const Subject& subject, const Setup& setup);

/// Adds a reading for each server, but only if all have one, so that their series match place by place.
void add_readings(RotatedServers& servers, Metric metric, const std::vector<std::optional<double>>& readings,
                  std::optional<std::size_t> route = std::nullopt);

}  // namespace layerbench
