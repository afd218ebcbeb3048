#pragma once

#include <optional>
#include <vector>

#include "harness/model/result.hpp"

namespace layerbench {

void add_waits(Waits& into, const Waits& more);
/// Merges it with the reading of the same service and recorder. Throws if they were sampled differently.
void add_reading(Inside& into, const ProbeReading& reading);
/// Reactors are listed side by side.
void add_tracking(Inside& into, const Tracking& tracking);

/// The share of operations that failed or fell back. The snapshot must not be empty.
double unsuccessful_share(const probe::Snapshot& snapshot);
/// The share of those that began upstream; absent when there were none.
std::optional<double> upstream_share(const probe::Snapshot& snapshot);
/// The busiest reactor's requests against an even share; absent with fewer than two reactors.
std::optional<double> imbalance_of(const Tracking& tracking);

/// Fills in a server's inside view from these turns, and adds what must be said of it.
void summarize_inside(ServerResult& server, const std::vector<Turn>& turns, std::vector<Problem>& problems);

/// Whichever view shows the larger share.
FailureCount failures_in(std::uint64_t replies, std::uint64_t failed_replies, const Inside& inside);

/// Whether head's share is above base's by two points, and by more than chance would explain.
bool fails_more_often(const FailureCount& base, const FailureCount& head);

}  // namespace layerbench
