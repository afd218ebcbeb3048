#pragma once

#include <cstdint>

// Linking counting_new.cpp replaces operator new with one that counts.
namespace layerbench::testing {

struct Allocated {
    std::uint64_t blocks = 0;
    std::uint64_t bytes = 0;
};

/// By the calling thread, so far.
Allocated allocated();

}  // namespace layerbench::testing
