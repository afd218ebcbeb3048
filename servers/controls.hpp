#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "servers/http2.hpp"
#include "servers/recording.hpp"
#include "servers/service.hpp"

// The control servers, one file each. What they are given must outlive them.
namespace layerbench::servers {

AcceptHandler echo_control(const Recordings& recordings, const Options& options, const Doorway& doorway);
AcceptHandler preformatted_control(const Recordings& recordings, const Doorway& doorway);
std::shared_ptr<Service> beast_control(const Recordings& recordings);
Http2Service nghttp2_control(const Recordings& recordings);
AcceptHandler stock_control(const Recordings& recordings, std::chrono::milliseconds timeout, TlsContext* tls);

/// `inner`, made dearer by a known share of its CPU time.
std::shared_ptr<Service> with_planted_cost(std::shared_ptr<Service> inner, double share);
Http2Service with_planted_cost(Http2Service inner, double share);

}  // namespace layerbench::servers
