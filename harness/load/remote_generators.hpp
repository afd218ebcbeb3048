#pragma once

#include <list>
#include <optional>

#include "harness/load/message_channel.hpp"
#include "harness/load/messages.hpp"
#include "harness/subject/problem_log.hpp"
#include "harness/subject/setup.hpp"
#include "harness/system/process.hpp"

namespace layerbench {

struct RemoteTally {
    loadgen::Tally tally;
    Duration throttled{0};  ///< For how long a CPU quota stopped the generator.
    Clock::time_point received_at;
};

/// One generator of --load-via: `layerbench generate`, run through the user's own command. It calls back to
/// the address that the servers listen on. One that is lost makes the run invalid.
class RemoteGenerator {
public:
    /// Starts the command that is at `index` among the profile's. The generator will call back to `port`.
    RemoteGenerator(const Setup& setup, std::size_t index, std::uint16_t port);

    /// Takes the channel if the greeting is this generator's, and returns whether it did.
    bool take_call(MessageChannel& channel, const Greeting& greeting);

    /// Whether it has called back. It is lost if it never will, or is of another version.
    bool has_called(const LoadSpec& load, Clock::time_point deadline, const ProblemLog& problems);

    void tell(const boost::json::object& order, const ProblemLog& problems);

    /// The report of its burst, if that comes within a moment. It is lost if the deadline has passed.
    std::optional<RemoteTally> poll_tally(Clock::time_point deadline, const ProblemLog& problems);

    [[nodiscard]] const std::string& via() const { return via_; }
    [[nodiscard]] std::size_t index() const { return index_; }
    [[nodiscard]] unsigned cpus() const { return greeting_.cpus; }
    [[nodiscard]] bool is_on_this_host() const { return greeting_.boot_id == own_boot_id(); }

    /// Its share of a load.
    [[nodiscard]] unsigned connections(const LoadSpec& load) const;
    [[nodiscard]] unsigned threads(const LoadSpec& load) const;

private:
    [[noreturn]] void lose(const std::string& how, const ProblemLog& problems);

    std::size_t index_;
    std::string via_;
    std::string token_;
    Process process_;
    std::optional<MessageChannel> channel_;
    Greeting greeting_;
};

using RemoteGenerators = std::list<RemoteGenerator>;

/// Returns once all of them have called back.
RemoteGenerators start_remote_generators(const Setup& setup, const ProblemLog& problems);

}  // namespace layerbench
