#pragma once

#include <boost/json/value.hpp>

#include "probe/snapshot.hpp"
#include "probe/tracker/telemetry.hpp"

// Reading what the probe library writes. Both throw std::exception for a document of another shape.
namespace layerbench {

probe::Snapshot snapshot_from_json(const boost::json::value& document);

/// Only the parts that the harness shows: stalls, lock waits, reactors and drops.
probe::Telemetry telemetry_from_json(const boost::json::value& document);

}  // namespace layerbench
