#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "probe/tracker/sources.hpp"

namespace layerbench::servers::app {

struct ObserverSettings {
    bool probe = true;
    std::uint32_t probe_sample_period = 1;
    probe::Sources track;
    std::chrono::milliseconds sample_period{1000};
    std::string statsd;
    bool log_metrics = false;
};

struct FaultSettings {
    double error_rate = 0;
    double delay_rate = 0;
    std::chrono::milliseconds delay{100};
    std::uint64_t seed = 1;
    std::string only_while;  ///< A file. When it is named, faults need it to exist.
};

struct UpstreamSettings {
    std::uint16_t port = 0;  ///< On loopback. Zero for no upstream.
    std::string path = "/plaintext";
    unsigned pool_size = 64;  ///< For each io_context.
    std::chrono::milliseconds pool_wait{50};
    std::chrono::milliseconds timeout{1000};
};

struct Settings {
    std::size_t max_orders = 10'000;
    bool test_routes = false;
    ObserverSettings observer;
    FaultSettings faults;
    UpstreamSettings upstream;
};

}  // namespace layerbench::servers::app
