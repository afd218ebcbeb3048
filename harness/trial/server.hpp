#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/system/tree.hpp"
#include "harness/trial/bench.hpp"
#include "harness/trial/subject.hpp"
#include "loadgen/generator.hpp"

namespace layerbench {

/// A tool to run a server under.
struct Instrument {
    std::vector<std::string> wrapper;
    Environment environment;
    int slowdown = 1;  ///< What the timeouts are multiplied by.
};

/// Runs a command of the profile's when it goes, however that comes about.
struct CleanUp {
    ~CleanUp();

    const Bench& bench;
    const char* name;
    std::optional<Launch> launch;
};

/// One run of a subject, from set-up to teardown. Whatever goes wrong with it is an InvalidRun.
class Server {
public:
    /// Returns once the server has answered the profile's request correctly.
    Server(const Bench& bench, const Subject& subject, const Instrument& instrument = {});

    [[nodiscard]] const loadgen::Endpoint& endpoint() const { return endpoint_; }
    [[nodiscard]] const ProcessTree& tree() const { return *tree_; }

    /// The processes that hold the listening socket; none if they cannot be seen.
    [[nodiscard]] std::vector<pid_t> serving_processes() const;

    /// The profile's load, and what this server's replies must look like.
    [[nodiscard]] loadgen::Workload workload() const;

    /// A command of the profile's, with this run's placeholders and environment.
    [[nodiscard]] Launch step(const std::string& command) const;
    /// One checked reply, on a new connection.
    loadgen::Fetched fetch();

    /// Of the server, and of its dependencies.
    void check_alive();

    /// Notes if any of these processes has ended. A master that replaces a crashed worker hides the crash.
    void look_for_lost(const std::vector<pid_t>& processes) const;

    /// Refuses a port that a process outside the tree also listens on.
    void check_listeners();

    /// `advice` stands in for the usual remedy for this kind of fault.
    [[noreturn]] void fail(const loadgen::Fault& fault, const std::string& advice = {});

    /// `what` reads on from the server's name.
    [[noreturn]] void fail(ProblemCode code, const std::string& what);

    const Bench& bench;
    const Subject& subject;

private:
    void launch(const Instrument& instrument);
    void set_up(const Launch& launch);
    void attach();
    void wait_for_listener(Clock::time_point deadline);
    void wait_for_answer(Clock::time_point deadline);
    [[noreturn]] void refuse_reply(const loadgen::Fetched& fetched, const loadgen::Fault& fault);

    int slowdown_;
    Placeholders values_;
    Environment environment_;
    loadgen::Endpoint endpoint_;
    std::optional<ProcessTree> tree_;
    // These end from the bottom up: server, teardown, what set-up left running, scratch folder.
    std::optional<ScratchDir> folder_;
    std::optional<Process> setup_;
    CleanUp teardown_;
    std::optional<Process> process_;
};

/// The built-in generator on one server. A fault makes the run invalid.
class Client {
public:
    enum class Load { full, one_connection };

    Client(Server& server, Load load);

    loadgen::Tally run(const loadgen::Burst& burst);

private:
    Server& server_;
    unsigned connections_;
    loadgen::Generator generator_;
};

}  // namespace layerbench
