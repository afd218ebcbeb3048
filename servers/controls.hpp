#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "servers/recording.hpp"
#include "servers/service.hpp"

// The control servers, one file each. The recordings must outlive them.
namespace layerbench::servers {

AcceptHandler echo_control(const Recording& recording, std::size_t request_bytes);
AcceptHandler tagged_echo_control(const Recordings& recordings);
AcceptHandler preformatted_control(const Recordings& recordings);
std::shared_ptr<Service> beast_control(const Recordings& recordings);
AcceptHandler stock_control(const Recordings& recordings, std::chrono::milliseconds timeout);

/// `inner`, made dearer by a known share of its CPU time.
std::shared_ptr<Service> with_planted_cost(std::shared_ptr<Service> inner, double share);

}  // namespace layerbench::servers
