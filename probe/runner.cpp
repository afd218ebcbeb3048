#include "runner.hpp"

#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace layerbench::probe {

Snapshot run_loops(const RunOptions& options, const std::function<void(Recorder&, std::uint64_t)>& loop) {
    if (options.threads == 0) throw std::invalid_argument{"probe: a run needs at least one thread"};
    Recorder recorder{{.name = "run", .publish = false}};
    std::latch warm{options.threads};
    std::latch go{1};
    std::vector<std::jthread> threads;
    try {
        for (unsigned index = 0; index < options.threads; ++index) {
            threads.emplace_back([&, index] {
                const auto share = [&](std::uint64_t calls) {
                    return calls / options.threads + (index < calls % options.threads ? 1 : 0);
                };
                loop(recorder, share(options.warmup));
                warm.count_down();
                go.wait();
                loop(recorder, share(options.iterations));
            });
        }
        warm.wait();
        recorder.reset();
    } catch (...) {
        go.count_down();  // Or the threads that did start could never be joined.
        throw;
    }
    go.count_down();
    threads.clear();
    return recorder.snapshot();
}

}  // namespace layerbench::probe
