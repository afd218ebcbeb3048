#pragma once

#include "harness/measure/profile/profiled_rounds.hpp"

// What located stacks say. All of it is pure.
namespace layerbench {

/// The kind of work that the kernel was doing: TCP, epoll, scheduling, page faults, files or other.
std::string kernel_work_in(const SampledStack& stack);

/// What a thread was waiting for: lock, sleep, disk, call or other.
std::string wait_in(const SampledStack& stack);

/// Books each stack to the nearest of the user's functions. Of CPU time, the event loop and the kernel's
/// networking are nobody's: every server pays them. A wait or an instruction outside the user's code goes to
/// the library function that it was in.
OwnCosts own_costs_in(const ProfiledRounds& rounds, CostBasis basis);

std::map<std::string, double> kernel_shares_in(const ProfiledRounds& rounds);

std::vector<FlameNode> flame_of(const ProfiledRounds& rounds);

}  // namespace layerbench
