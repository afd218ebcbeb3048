#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/analysis/replies.hpp"
#include "harness/load/builtin_load.hpp"
#include "harness/system/cpu_meter.hpp"

namespace layerbench {

/// What a pair needs of each of its two servers.
class PairedServer {
public:
    virtual ~PairedServer() = default;

    /// Opens new connections. The earlier ones are closed first: a server with a thread for each connection
    /// may have none to spare.
    virtual LoadSource& connect(Connections connections) = 0;

    /// Its CPU time so far, read once it has gone back to sleep. Nothing if that cannot be read.
    [[nodiscard]] virtual std::optional<Duration> settled_cpu() const = 0;
    /// The same in microseconds, from the threads that it had at the last `list_threads`.
    [[nodiscard]] virtual std::optional<Duration> metered_cpu(Duration patience) const = 0;
    virtual void list_threads() = 0;
    /// The same at once, which lags while it runs.
    [[nodiscard]] virtual Duration cpu() const = 0;
    [[nodiscard]] virtual std::map<std::string, double> dependency_cpu_ns(
        const std::map<std::string, double>& since) const = 0;

    [[nodiscard]] virtual const LoadSpec& load_spec() const = 0;
    [[nodiscard]] virtual bool expects_failures() const = 0;
    /// Whether the generator has a CPU of its own, on which it can poll.
    [[nodiscard]] virtual bool allows_polling() const = 0;

    /// Holds replies that were sampled under load against its first ones, and counts them in `side`.
    virtual void check_replies(const std::vector<loadgen::Sample>& samples, PairSide& side) const = 0;

    virtual void set_paused(bool paused) = 0;

    /// Remembers its processes, for `check_processes` to note any that has ended since.
    virtual void list_processes() = 0;
    virtual void check_processes() = 0;
    /// Makes the run invalid if it has ended.
    virtual void check_alive() = 0;
};

/// A running server, under the built-in generator.
class RealPairedServer final : public PairedServer {
public:
    explicit RealPairedServer(Server& server);

    LoadSource& connect(Connections connections) override { return load_.emplace(server_, connections); }

    [[nodiscard]] std::optional<Duration> settled_cpu() const override {
        const Duration cpu = server_.tree().settle(10ms).cpu;
        return server_.subject().traits.cpu_unavailable.empty() ? std::optional{cpu} : std::nullopt;
    }
    [[nodiscard]] std::optional<Duration> metered_cpu(Duration patience) const override {
        return meter_.value().read_when_asleep(patience);
    }
    void list_threads() override { meter_.emplace(server_.tree()); }
    [[nodiscard]] Duration cpu() const override { return server_.tree().usage().cpu; }
    [[nodiscard]] std::map<std::string, double> dependency_cpu_ns(
        const std::map<std::string, double>& since) const override {
        server_.dependencies().settle();
        return server_.dependencies().cpu_ns(since);
    }

    [[nodiscard]] const LoadSpec& load_spec() const override { return server_.setup().profile.load; }
    [[nodiscard]] bool expects_failures() const override { return server_.setup().expects_failures(); }
    [[nodiscard]] bool allows_polling() const override { return server_.setup().allows_polling(); }

    void check_replies(const std::vector<loadgen::Sample>& samples, PairSide& side) const override;

    void set_paused(bool paused) override { paused ? server_.tree().pause() : server_.tree().resume(); }

    void list_processes() override { processes_ = server_.tree().processes(); }
    void check_processes() override { server_.look_for_lost(processes_); }
    void check_alive() override { server_.check_alive(); }

private:
    Server& server_;
    Secrets secrets_;
    std::map<unsigned, ReplyShape> shapes_;  ///< By route.
    std::optional<BuiltinLoad> load_;
    std::optional<CpuMeter> meter_;
    std::vector<pid_t> processes_;
};

}  // namespace layerbench
