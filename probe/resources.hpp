#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace layerbench::probe {

/// The whole process's use of the machine so far.
struct ResourceReading {
    std::int64_t at_ns = 0;  ///< By the steady clock.
    std::int64_t user_ns = 0;
    std::int64_t kernel_ns = 0;
    std::optional<std::int64_t> resident_bytes;  ///< Absent without /proc.
    std::optional<std::int64_t> peak_bytes;      ///< The most that was ever resident.

    bool operator==(const ResourceReading&) const = default;
};

ResourceReading read_resources();

/// Tells this process from every other, even across PID namespaces.
std::string process_name();

struct ResourceWindow {
    std::string process;
    ResourceReading before;
    ResourceReading after;

    bool operator==(const ResourceWindow&) const = default;
};

struct MemoryUse {
    std::int64_t before_bytes = 0;
    std::int64_t after_bytes = 0;
    std::int64_t peak_bytes = 0;

    [[nodiscard]] std::int64_t delta_bytes() const { return after_bytes - before_bytes; }
};

struct CpuUse {
    std::int64_t user_ns = 0;
    std::int64_t kernel_ns = 0;
    std::int64_t wall_ns = 0;  ///< For how long the longest-watched process was watched.

    [[nodiscard]] std::int64_t total_ns() const { return user_ns + kernel_ns; }
    /// In cores: 1.5 is one and a half kept busy.
    [[nodiscard]] std::optional<double> utilisation() const;
};

/// What some processes used while they were watched. Figures are sums over the processes.
struct Resources {
    /// Ordered by process and time, and never overlapping within a process.
    std::vector<ResourceWindow> windows;

    [[nodiscard]] std::optional<MemoryUse> memory() const;
    [[nodiscard]] CpuUse cpu() const;

    /// Time that both have watched in the same process counts once.
    Resources& operator+=(const Resources& other);
    /// Keeps what came after `earlier`.
    Resources& operator-=(const Resources& earlier);
    bool operator==(const Resources&) const = default;
};

}  // namespace layerbench::probe
