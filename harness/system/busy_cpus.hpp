#pragma once

#include <thread>
#include <vector>

#include "harness/system/cpus.hpp"

namespace layerbench {

/// Keeps these CPUs busy while it lives, as another job on a shared host would.
class BusyCpus {
public:
    explicit BusyCpus(const std::vector<int>& cpus) {
        for (const int cpu : cpus) {
            threads_.emplace_back([cpu](const std::stop_token& stop) {
                pin_harness({cpu});
                while (!stop.stop_requested()) continue;
            });
        }
    }

private:
    std::vector<std::jthread> threads_;
};

}  // namespace layerbench
