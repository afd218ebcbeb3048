#pragma once

#include <optional>

#include "base/paths.hpp"
#include "base/time.hpp"

namespace layerbench {

/// A cgroup that has used up its CPU quota is frozen until the next period, and a rate or a latency that
/// spans that measures the quota. This rests between bursts of load so that they fit, and tells which did
/// not. Without a quota it does nothing.
class QuotaPacer {
public:
    /// A burst keeps up to so many CPUs busy. `root` stands for "/".
    explicit QuotaPacer(std::size_t cpus, fs::path root = "/");

    /// `wanted`, or less if a burst so long would not fit in one period's quota.
    [[nodiscard]] Duration fitted(Duration wanted) const;

    /// How long to rest after a burst of this length.
    [[nodiscard]] Duration rest_after(Duration burst) const;

    /// Rests for the burst before, and begins the next.
    void begin_burst();

    [[nodiscard]] bool has_throttled_burst() const;

private:
    /// The share of the time that bursts may take. Nothing if the quota covers all their CPUs.
    [[nodiscard]] std::optional<double> duty() const;

    fs::path root_;
    double cpus_;
    std::optional<double> quota_;
    Clock::time_point began_;
    Duration throttled_{0};
};

}  // namespace layerbench
