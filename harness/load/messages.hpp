#pragma once

#include <boost/json/object.hpp>

#include "loadgen/schedule.hpp"
#include "loadgen/tally.hpp"
#include "loadgen/workload.hpp"

// What the harness and a generator tell each other. A reader throws std::exception for another shape.
namespace layerbench {

/// The two ends must agree on it exactly.
inline constexpr int remote_protocol = 7;

struct Greeting {
    int protocol = remote_protocol;
    std::string token;
    std::string boot_id;  ///< The same for two processes on one running kernel.
    unsigned cpus = 1;
};

std::string own_boot_id();

boost::json::object to_message(const Greeting& greeting);
boost::json::object to_message(const loadgen::Scenario& scenario);
boost::json::object to_message(const loadgen::Workload& workload);
boost::json::object to_message(const loadgen::Burst& burst);
boost::json::object to_message(const loadgen::Tally& tally);

Greeting greeting_in(const boost::json::value& message);
loadgen::Scenario scenario_in(const boost::json::value& message);
loadgen::Workload workload_in(const boost::json::value& message);
loadgen::Burst burst_in(const boost::json::value& message);
loadgen::Tally tally_in(const boost::json::value& message);

}  // namespace layerbench
