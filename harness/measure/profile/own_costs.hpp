#pragma once

#include "harness/measure/profile/profiled_rounds.hpp"

// What located stacks say. All of it is pure.
namespace layerbench {

/// The kind of work that the kernel was doing: TCP, epoll, scheduling, page faults, files or other.
std::string kernel_work_in(const SampledStack& stack);

/// The same for a server that only moves bytes: sending, receiving, polling, waking or other.
std::string socket_work_in(const SampledStack& stack);

/// What a thread was waiting for: lock, sleep, disk, call or other.
std::string wait_in(const SampledStack& stack);

enum class Booking {
    /// Of CPU time, the event loop and the kernel's networking are nobody's: every server pays them.
    own_code,
    /// To compare two servers, everything is somebody's, and a line is listed once for each of its callers.
    whole_server,
};

/// Books each stack to the nearest of the user's functions. What lies outside those goes to the library
/// function that it was in, unless it is nobody's.
OwnCosts own_costs_in(const ProfiledRounds& rounds, CostBasis basis, Booking booking = Booking::own_code);

std::map<std::string, double> kernel_shares_in(const ProfiledRounds& rounds,
                                               std::string (*kind_of)(const SampledStack&) = kernel_work_in);

std::vector<FlameNode> flame_of(const ProfiledRounds& rounds);

}  // namespace layerbench
