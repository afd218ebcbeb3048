#include "loadgen/generator.hpp"

#include <algorithm>
#include <future>

#include "loadgen/worker.hpp"

namespace layerbench::loadgen {

Generator::Generator(Endpoint endpoint, Workload workload)
    : endpoint_{std::move(endpoint)}, workload_{std::move(workload)} {
    const unsigned threads = std::min(workload_.threads, workload_.connections);
    for (unsigned i = 0; i < threads; ++i)
        workers_.push_back(std::make_unique<Worker>(endpoint_, workload_, threads, i));
}

Generator::~Generator() = default;

unsigned Generator::open_connections() const {
    unsigned open = 0;
    for (const auto& worker : workers_) open += worker->open_connections();
    return open;
}

Tally Generator::log_in() {
    return on_each_thread([&](std::size_t index) { return workers_[index]->log_in(); });
}

void Generator::open() {
    for (const auto& worker : workers_) worker->open();
}

Tally Generator::run(const Burst& burst) {
    return on_each_thread(
        [&](std::size_t index) { return workers_[index]->run(burst.share(workers_.size(), index)); });
}

Tally Generator::on_each_thread(const std::function<Tally(std::size_t)>& run_share) {
    std::vector<std::future<Tally>> others;
    for (std::size_t i = 1; i < workers_.size(); ++i)
        others.push_back(std::async(std::launch::async, run_share, i));
    Tally tally = run_share(0);
    for (auto& other : others) tally.merge(other.get());
    return tally;
}

}  // namespace layerbench::loadgen
