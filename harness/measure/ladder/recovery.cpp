#include "harness/measure/ladder/recovery.hpp"

#include <fmt/format.h>

#include <future>

#include "harness/load/load_source.hpp"
#include "harness/system/interrupt.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {
namespace {

constexpr Duration moment_length = 10ms;
constexpr Duration fault_command_limit = 60s;

/// Load that goes on in the background, and can be read while it does.
class ContinuousLoad {
public:
    explicit ContinuousLoad(Server& server) {
        loadgen::Workload workload = server.next_workload(server.setup().profile.load.connections);
        workload.cancel = &stop_;
        workload.live = &counts;
        const LoadSpec& load = server.setup().profile.load;
        const loadgen::Burst burst =
            offered_burst(load, 2 * (load.duration + fault_command_limit), workload.seed);
        const loadgen::Tally login = generator_.emplace(server.endpoint(), workload).log_in();
        server.secrets().add_captured(login.secrets);
        if (login.fault) server.fail(*login.fault);
        counts.replies = counts.failures = 0;
        tally_ = std::async(std::launch::async, [this, burst] { return generator_->run(burst); });
    }
    ~ContinuousLoad() { stop_ = true; }

    /// What ended it early, if anything has.
    std::optional<loadgen::Fault> fault() {
        return tally_.valid() && tally_.wait_for(0s) == std::future_status::ready ? tally_.get().fault
                                                                                  : std::nullopt;
    }

    loadgen::LiveCounts counts;

private:
    std::atomic<bool> stop_{false};
    std::optional<loadgen::Generator> generator_;
    std::future<loadgen::Tally> tally_;
};

class RecoveryTrial {
public:
    explicit RecoveryTrial(Server& server) : server_{server}, load_{server} {}

    Recovery run() {
        const Profile& profile = server_.setup().profile;
        watch(profile.load.duration / 4);
        const double fault_at_ms = elapsed_ms();
        mend_.launch = server_.step(profile.fault->clear);
        run_command(profile.fault->start, "start");
        watch(profile.load.duration / 2);
        run_command(profile.fault->clear, "clear");
        mend_.launch.reset();
        const double cleared_at_ms = timeline_.back().at_ms;
        watch(profile.load.duration);
        server_.check_alive();

        for (Moment& moment : timeline_)
            moment.at_ms = std::round((moment.at_ms - cleared_at_ms) * 100) / 100;
        return {fault_at_ms - cleared_at_ms, timeline_};
    }

private:
    [[nodiscard]] double elapsed_ms() const { return in_ms(Clock::now() - started_); }

    void watch(Duration time) {
        for (const auto end = Clock::now() + time; Clock::now() < end; take_moment())
            pause_for(moment_length);
    }

    void take_moment() {
        if (const auto fault = load_.fault()) server_.fail(*fault);
        ProbeTotals now = server_.read_probes();
        const std::uint64_t failures = load_.counts.failures;
        const std::uint64_t replies = load_.counts.replies;
        const Inside inside = inside_between(probes_, now);
        const probe::Snapshot* own = inside.own();
        const std::uint64_t reported =
            own == nullptr ? 0 : (own->fallbacks() + own->failures()) * own->sample_period;
        timeline_.push_back({elapsed_ms(), std::max(replies - seen_.requests, reported),
                             std::max(failures - seen_.failed, reported)});
        seen_ = {replies, failures};
        probes_ = std::move(now);
    }

    // What a command leaves running, such as a server that it restarted, lasts as long as the trial.
    void run_command(const std::string& command, const std::string& key) {
        Process& process = commands_.emplace_back(server_.step(command));
        const auto deadline = Clock::now() + fault_command_limit;
        std::optional<int> status;
        do {
            status = process.wait(moment_length);
            take_moment();
        } while (!status && Clock::now() < deadline);
        if (status == 0) return;
        server_.problems().fail(
            ProblemCode::not_measured, server_.subject().name,
            fmt::format("The command fault.{} {}. Mend it in the profile.", key,
                        status ? describe_status(*status) : "did not end within a minute"),
            process.stop());
    }

    Server& server_;
    std::list<Process> commands_;
    CleanUp mend_{server_.problems(), "fault.clear"};  ///< Should the trial end in between.
    ContinuousLoad load_;
    Clock::time_point started_ = Clock::now();
    ProbeTotals probes_;
    FailureCount seen_;
    std::vector<Moment> timeline_;
};

}  // namespace

Recovery watch_recovery(Server& server) {
    return RecoveryTrial{server}.run();
}

}  // namespace layerbench
