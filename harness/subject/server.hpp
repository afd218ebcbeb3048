#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/subject/dependency.hpp"
#include "harness/subject/setup.hpp"
#include "harness/subject/subject.hpp"
#include "harness/system/container.hpp"
#include "harness/system/cpu_sharing.hpp"
#include "harness/system/tree.hpp"

namespace layerbench {

/// How a server is to be watched.
struct Instrument {
    std::vector<std::string> wrapper;  ///< A tool to run it under. To a container, it is attached with -p.
    Environment environment;
    std::vector<fs::path> folders;  ///< That those name, for a container to mount.
    int slowdown = 1;               ///< What the timeouts are multiplied by.
    bool reads_probe = false;       ///< Has its probe publish, which costs the server a thread.
    bool on_wide_cpus = false;      ///< The set-up's, in place of the server's usual ones.
};

/// Runs a command of the profile's when it is destroyed, however that comes about.
struct CleanUp {
    ~CleanUp();

    ProblemLog& problems;
    const char* name;
    std::optional<Launch> launch;
};

/// The reply is a stream that was still flowing when its time was up.
class EndlessStream : public InvalidRun {
public:
    EndlessStream(const InvalidRun& cause, double pace) : InvalidRun{cause}, events_per_second{pace} {}

    double events_per_second;
};

/// One run of a subject, from set-up to teardown. Whatever goes wrong with it is an InvalidRun.
class Server {
public:
    /// Returns once the server has answered the profile's main request correctly.
    Server(const Setup& setup, ProblemLog& problems, Dependencies& dependencies,
           InterruptMeter& generator_interrupts, const Subject& subject, const Instrument& instrument);

    [[nodiscard]] const Setup& setup() const { return setup_; }
    [[nodiscard]] const Subject& subject() const { return subject_; }
    [[nodiscard]] const Dependencies& dependencies() const { return dependencies_; }
    [[nodiscard]] const loadgen::Endpoint& endpoint() const { return endpoint_; }

    /// With TLS if it was found to speak that.
    [[nodiscard]] const loadgen::Link& link() const { return link_; }

    [[nodiscard]] const ProcessTree& tree() const { return *tree_; }
    ProblemLog& problems() { return problems_; }
    InterruptMeter& generator_interrupts() { return generator_interrupts_; }

    /// Whether it was told to use this port, which is then another in each run.
    [[nodiscard]] bool was_given(std::uint16_t port) const;

    /// The processes that hold the listening socket; none if they cannot be seen.
    [[nodiscard]] std::vector<pid_t> serving_processes() const;

    /// The profile's load, and what this server's replies must look like.
    [[nodiscard]] loadgen::Workload workload() const;

    /// The same for one more generator, which has other users and values than those before it. So it ends no
    /// session of theirs, and finds nothing of theirs in a cache.
    [[nodiscard]] loadgen::Workload next_workload(unsigned users);

    /// What must be kept out of a message that quotes this server.
    Secrets& secrets() { return secrets_; }

    /// A command of the profile's, with this run's placeholders and environment.
    [[nodiscard]] Launch step(const std::string& command) const;

    /// What its own probes say now. Nothing unless its instrument reads them.
    [[nodiscard]] ProbeTotals read_probes() const;

    /// Of the server, and of its dependencies.
    void check_alive();

    /// As "exited with status 1", if it has ended or does so within this time.
    [[nodiscard]] std::optional<std::string> how_it_ended(Duration patience = 0s);

    /// Tells it to end, and waits for as long as it works on that. Returns the CPU time that this took.
    Duration shut_down();

    /// Ends it, and notes if the loader ran it without a library that was to be preloaded.
    void stop_and_check_preloads();

    /// Notes if any of these processes has ended. A master that replaces a crashed worker hides the crash.
    void look_for_lost(const std::vector<pid_t>& processes);

    /// Refuses a port that a process outside the tree also listens on.
    void check_listeners();

    void note(ProblemCode code, const std::string& message) { problems_.note(code, subject_.name, message); }

    /// `advice` stands in for the usual remedy for this kind of fault.
    [[noreturn]] void fail(const loadgen::Fault& fault, const std::string& advice = {});

    /// For a reply that was kept whole, and so can be quoted.
    [[noreturn]] void refuse_reply(const loadgen::Fetched& fetched, const loadgen::Fault& fault);

    /// `what` reads on from the server's name.
    [[noreturn]] void fail(ProblemCode code, const std::string& what);

private:
    static constexpr const char* only_udp =
        "has that port only on UDP, as HTTP/3 does, and layerbench does not speak QUIC. Give it a TCP "
        "listener, and use --protocol h2.";

    /// A server that is stopped may leave its socket's file behind, and fail on that at its next start.
    struct SocketFile {
        SocketFile() = default;
        SocketFile(SocketFile&&) = delete;
        ~SocketFile();

        std::string path;
    };

    /// Undoes what the process wrote in its checkout.
    struct CheckoutGuard {
        ~CheckoutGuard();

        AsBuilt* checkout;
    };

    void launch(const Instrument& instrument);
    void start_container(const Launch& launch, std::vector<fs::path> folders);
    void reach_container();
    void attach_tracer(std::vector<std::string> tracer);
    void set_up(const Launch& launch);
    void attach();
    [[nodiscard]] std::string expanded(std::string_view text);
    [[nodiscard]] fs::path own_folder() const;
    void provide_files();
    void wait_for_listener(Clock::time_point deadline);
    void look_beyond_tcp(bool is_late);
    bool take_up_tls();
    void refuse_other_protocol(const loadgen::Fault& fault, int status);
    void wait_for_answer(Clock::time_point deadline);
    [[nodiscard]] std::string name_request(const loadgen::Fault& fault) const;

    const Setup& setup_;
    ProblemLog& problems_;
    Dependencies& dependencies_;
    InterruptMeter& generator_interrupts_;
    const Subject& subject_;
    int slowdown_;
    bool has_answered_ = false;
    unsigned generators_ = 0;
    unsigned users_ = 0;
    Secrets secrets_;
    Placeholders values_;
    Environment environment_;
    loadgen::Endpoint endpoint_;
    loadgen::Link link_;
    std::optional<ProcessTree> tree_;
    // These end from the bottom up: server, its socket, teardown, what set-up left running, the folders.
    CheckoutGuard checkout_guard_{subject_.checkout.get()};
    std::optional<ProbeReader> probe_reader_;
    std::optional<ScratchDir> folder_;
    std::optional<Process> set_up_command_;
    CleanUp teardown_;
    SocketFile socket_file_;
    std::optional<Container> container_;
    std::optional<Process> process_;  ///< For a container, the engine's client.
    std::optional<Process> tracer_;
};

}  // namespace layerbench
