#include "harness/measure/counts/callgrind.hpp"
#include "harness/measure/counts/counters.hpp"
#include "harness/measure/counts/route_counts.hpp"

namespace layerbench {

CountSamples count_instructions(Launcher& launcher, const Subject& subject, CountPlan /*plan*/) {
    constexpr unsigned requests_in_window = 200;
    Callgrind callgrind{subject};
    const auto running = launcher.start(subject, callgrind.instrument());
    Server& server = *running;
    Pacer pacer{server};
    double total = 0;
    return count_visits(server, pacer, Counter::instructions, requests_in_window, [&] {
        for (const std::string& dump : callgrind.dumps(server.tree())) total += total_in_dump(dump);
        return Totals{{key_of(Metric::instructions_per_request), total}};
    });
}

}  // namespace layerbench
