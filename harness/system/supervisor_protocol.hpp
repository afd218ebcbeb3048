#pragma once

#include <cstddef>

// The supervisor runs as `supervisor GRACE_MS CPUS FOLDER PROGRAM ARGUMENT...`, with a packet
// socket to the harness on descriptor 3. The harness only ever closes it, which means "end
// everything". Each packet from the supervisor starts with one of the tags below.
namespace layerbench::supervisor {

inline constexpr int channel = 3;

/// The command's environment comes with this before each name, so that a variable such as
/// LD_PRELOAD acts on the command and not on the supervisor.
inline constexpr const char* environment_prefix = "LAYERBENCH_CHILD_";

/// A shell command that ends what the command started outside its tree, as a container is.
inline constexpr const char* release_variable = "LAYERBENCH_RELEASE";

/// If it is set, the supervisor and its command get a network of their own, with only a loopback.
inline constexpr const char* network_variable = "LAYERBENCH_OWN_NETWORK";

inline constexpr std::size_t output_kept = 16'384;

enum class Tag : char {
    exited = 'x',  ///< The command itself has ended. Its wait status follows, in decimal.
    empty = 'e',   ///< So have all its descendants.
    output = 'o',  ///< The last packet: the end of what they wrote.
};

}  // namespace layerbench::supervisor
