#pragma once

#include <optional>
#include <string>
#include <vector>

#include <memory>
#include "harness/model/placeholders.hpp"
#include "harness/model/profile.hpp"
#include "harness/model/recording.hpp"
#include "harness/model/rungs.hpp"
#include "harness/model/samples.hpp"
#include "harness/subject/setup.hpp"
#include "harness/system/as_built.hpp"
#include "harness/system/binary.hpp"
#include "harness/system/files.hpp"
#include "harness/system/layouts.hpp"

namespace layerbench {

/// What `examine` learns from one run of a server.
struct Traits {
    std::vector<RouteReplies> replies;  ///< For each route.
    std::vector<std::string> captured;  ///< By the logins that came before those.
    Duration start_time{0};
    Duration login_time{0};    ///< Of all the connections.
    Duration connect_time{0};  ///< Of one, with its handshakes and its login.
    Duration opening_cpu{0};   ///< What the server spends on the handshakes of all the connections.
    Duration unloaded_latency{0};
    std::map<unsigned, Duration> visit_times;  ///< For each entry, with nothing else going on.
    Duration loaded_latency{0};
    Duration slow_reply{0};  ///< Under load: its p99.
    Duration slowest_reply{0};
    Duration between_replies{0};  ///< Under load.
    Duration loaded_cpu{0};       ///< For each request, roughly.
    /// How many of the connections that were asked for it serves at once. Absent if it is too slow to tell.
    std::optional<unsigned> connections_held;
    std::optional<double> requests_per_connection;  ///< For a server that closes connections.
    bool needs_keep_alive = false;                  ///< It keeps them open if the request asks it to.
    bool busy_polls = false;
    bool forks_under_load = false;
    std::string cpu_unavailable;
    std::size_t processes = 0;
    std::size_t threads = 0;
    std::vector<int> cpus;         ///< On which any of them may run.
    unsigned working_threads = 0;  ///< At least: CPU per thread comes in ticks.
    unsigned woken_threads = 0;    ///< Those, and any that ran under load however briefly.
    std::vector<std::uint16_t> ports;
    std::vector<std::uint16_t> fixed_ports;  ///< Those of them that it was not given.
    bool on_unix_socket = false;
    bool has_own_network = false;                  ///< As a container does, so its ports are in nobody's way.
    bool is_entered = false;                       ///< The load is sent from within that.
    bool is_out_of_reach = false;                  ///< A container that we may not signal or trace.
    bool has_quota = false;                        ///< Of CPU, and of its own.
    std::shared_ptr<const ScratchDir> image_code;  ///< Copies of the programs and libraries that it runs.
    std::optional<TlsFacts> tls;
    BuildTraits build;
    FailureCount failures;  ///< Under load, seen from outside or from inside.
    FailureCount dropped;   ///< Under load: read, and closed on without a reply.
};

/// Which instance of the dependencies a server gets. A witness is a further process of base.
enum class DependencyOwner { all, base, head, witness };

/// A server to measure. The harness knows the bundled ones, too, only as commands.
struct Subject {
    std::string name;
    ServerSpec spec;
    std::string label;  ///< What the output calls it: as a rule, its command.
    Placeholders placeholders;
    std::string revision;               ///< When it was built from git.
    std::optional<loadgen::Link> link;  ///< Once it is examined, and for a control. Otherwise the set-up's.
    std::vector<loadgen::Expectation> expectations;  ///< For each route, once it is examined.
    Traits traits;
    std::vector<RouteReplies> replies_of_base;  ///< Of the version whose work it must keep doing.
    unsigned events = 0;                        ///< For a stream with no end: how many make one reply.
    bool is_current_build = false;  ///< It is meant to be what the sources in the working folder build.
    bool is_head = false;  ///< It is held against an earlier version, and to fall behind that is a finding.
    bool is_bundled = false;
    bool is_own_rung =
        false;  ///< It does part of the work, so its reply may be another than the profile states.
    std::shared_ptr<const Layouts> layouts;  ///< Where its checkout was linked in several ways.
    DependencyOwner dependency_owner = DependencyOwner::all;
    /// Where its revision starts them in another way than the profile does. The names are the profile's.
    std::optional<std::map<std::string, DependencySpec>> dependencies;
    std::shared_ptr<AsBuilt> checkout;  ///< Which each process is to find as it was built.
    bool may_only_fail = false;         ///< Whether it is valid for every reply to be an expected failure.
    /// A control beside a container. The host's firewall costs each packet something, on loopback too.
    bool needs_own_network = false;
    bool needs_tags = false;               ///< A control that must be told which reply each request wants.
    std::optional<unsigned> most_streams;  ///< A control gets no more than the subject allows.
};

/// The profile's server, or else the bundled application, under the subject rung's name.
Subject subject_of(const Profile& profile);

/// `layerbench-server` with these arguments, besides those for its port, its threads and this link.
Subject bundled_subject(const std::string& name, const std::string& arguments, const loadgen::Link& link,
                        bool on_unix_socket = false);

/// The folder that its source files are named from: its checkout, or the working folder.
std::string source_root(const Subject& subject);

/// What stands for "/" in the paths of its programs and libraries. Empty where they are the host's.
std::string code_root(const Subject& subject);

/// The start of an examined subject's samples.
ServerSamples describe(const Subject& subject);

/// The set-up's conditions, as they hold for this subject.
Conditions conditions_for(const Setup& setup, const Subject& subject);

/// The start of a run's samples, with nothing measured yet. The first subject's link is that of the run.
RunSamples empty_samples(const Setup& setup, const std::vector<const Subject*>& examined);

/// The controls, replaying for each route a reply that was recorded from a subject.
class Controls {
public:
    Controls(const Subject& examined, const loadgen::Scenario& scenario);

    [[nodiscard]] Subject for_rung(const Rung& rung) const;

    /// One of the user's, with {reply} and {reply.body} for the main route's.
    [[nodiscard]] Subject for_own_rung(const RungSpec& rung, const Profile& profile) const;

private:
    loadgen::Link link_;
    std::optional<TlsFacts> tls_;
    std::optional<unsigned> stream_limit_;
    bool on_unix_socket_;
    bool need_own_network_;
    std::vector<MemoryFile> replies_;
    unsigned main_route_;
    MemoryFile main_body_;
    bool needs_tags_;
    std::size_t request_bytes_;
};

}  // namespace layerbench
