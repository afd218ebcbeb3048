#pragma once

#include <concepts>
#include <cstdint>
#include <functional>

#include "context.hpp"

namespace layerbench::probe {

struct RunOptions {
    std::uint64_t iterations = 1000;  ///< In all, shared between the threads.
    std::uint64_t warmup = 0;         ///< Calls before those, which are not recorded.
    unsigned threads = 1;
};

/// The threads of `run`. Each calls `loop` for its share of the warm-up, then of the iterations.
Snapshot run_loops(const RunOptions& options, const std::function<void(Recorder&, std::uint64_t)>& loop);

inline namespace LAYERBENCH_PROBE_MODE {

/// Calls `operation` many times, each under a context of its own, which it may take as a parameter
/// or reach through `current`. An exception counts as a failure of its type, and the run goes on.
/// Throws std::invalid_argument if there are no threads.
template <typename Operation>
requires std::invocable<Operation&, Context&> || std::invocable<Operation&> Snapshot
run(Operation&& operation, const RunOptions& options = {}) {
    return run_loops(options, [&operation](Recorder& recorder, std::uint64_t calls) {
        for (std::uint64_t call = 0; call < calls; ++call) {
            Context context{recorder};
            const Scope scope{context};
            try {
                if constexpr (std::invocable<Operation&, Context&>) {
                    std::invoke(operation, context);
                } else {
                    std::invoke(operation);
                }
            } catch (...) {
                context.fail(std::current_exception());
            }
        }
    });
}

}  // namespace LAYERBENCH_PROBE_MODE
}  // namespace layerbench::probe
