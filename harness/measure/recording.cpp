#include "harness/measure/recording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/subject/visitor.hpp"

namespace layerbench {
namespace {

constexpr int replies_for_each_input = 3;
constexpr Duration time_for_replies = 2s;  // After which two will do.
constexpr unsigned most_inputs = 16;
constexpr int most_tries = 1000;  // To get a reply among expected failures.

// An entry is given no further inputs once it has taken this much.
constexpr Duration time_for_inputs = 300ms;
constexpr std::size_t bytes_for_inputs = std::size_t{4} << 20;

bool uses_variables(const loadgen::Scenario& scenario, unsigned entry) {
    const auto first = scenario.routes.begin() + entry;
    return std::any_of(first, first + scenario.steps_from(entry), [](const loadgen::Route& route) {
        return route.request.has(loadgen::Slot::Kind::variable);
    });
}

Duration time_after_handshake(const std::vector<loadgen::Fetched>& visit) {
    Duration time{0};
    for (const loadgen::Fetched& step : visit)
        time += step.arrivals.empty() ? 0s : step.arrivals.back().after;
    return time;
}

class Recorder {
public:
    Recorder(Server& server, Traits& traits) : server_{server}, traits_{traits} {
        traits.replies.resize(scenario_.routes.size());
        std::ranges::copy(visitor_.login().secrets, std::back_inserter(traits.captured));
        for (const loadgen::Fetched& step : visitor_.login().replies)
            traits.replies[step.route].by_input[0].push_back(step);
    }

    // In rounds, so that whatever one route's writes do to another's replies shows as variation.
    Duration record() {
        const auto began = Clock::now();
        std::map<unsigned, unsigned> inputs;
        for (const unsigned entry : scenario_.entries()) inputs[entry] = take_first_round(entry);
        for (int round = 1;
             round < replies_for_each_input && (round < 2 || Clock::now() < began + time_for_replies);
             ++round) {
            for (const auto& [entry, count] : inputs) {
                for (unsigned input = 0; input < count; ++input) take(entry, input);
            }
        }
        for (unsigned route = 0; route < scenario_.mix_size(); ++route) settle_for_failure(route);
        for (const auto& [entry, times] : times_) traits_.visit_times[entry] = *times.quantile(0.5);
        return quickest_;
    }

private:
    /// Returns how many inputs it got.
    unsigned take_first_round(unsigned entry) {
        const unsigned wanted = uses_variables(scenario_, entry) ? most_inputs : 1;
        const auto end = Clock::now() + time_for_inputs;
        unsigned input = 0;
        for (std::size_t bytes = 0;
             input < wanted && bytes < bytes_for_inputs && (input == 0 || Clock::now() < end);)
            bytes += take(entry, input++);
        return input;
    }

    /// Visits until no step is an expected failure. Returns how many bytes were kept.
    std::size_t take(unsigned entry, unsigned input) {
        // With variables, it may be the input that fails.
        const int tries = uses_variables(scenario_, entry) ? 3 : most_tries / replies_for_each_input;
        for (int done = 0; done < tries && (done == 0 || Clock::now() < deadline_); ++done) {
            const auto began = Clock::now();
            std::vector<loadgen::Fetched> replies = visitor_.visit(entry, input);
            times_[entry].record(server_.link().has_handshake() ? time_after_handshake(replies)
                                                                : Clock::now() - began);
            if (entry == scenario_.main_entry()) note_time(replies.front().arrivals);
            if (const loadgen::Fetched& last = replies.back();
                scenario_.routes[last.route].expectation.is_failure(last.reply.status)) {
                failures_[last.route] = last;
                continue;
            }
            std::size_t bytes = 0;
            for (loadgen::Fetched& fetched : replies) {
                bytes += fetched.raw.size();
                traits_.replies[fetched.route].by_input[input].push_back(std::move(fetched));
            }
            return bytes;
        }
        return 0;
    }

    /// After a login the connection is no longer new, and only the first part of a reply is sure to come at
    /// once.
    void note_time(const std::vector<loadgen::Arrival>& arrivals) {
        if (arrivals.empty()) return;
        quickest_ = std::min(quickest_, (scenario_.has_login() ? arrivals.front() : arrivals.back()).after);
    }

    void settle_for_failure(unsigned route) {
        if (!traits_.replies[route].empty() || !failures_.contains(route)) return;
        const loadgen::Fetched& failure = failures_.at(route);
        if (!server_.subject().may_only_fail) {
            server_.fail(
                {.kind = loadgen::Fault::Kind::status,
                 .detail = fmt::format(
                     "answered only with failures, such as status {}, so there is no work to measure",
                     failure.reply.status),
                 .request = failure.request,
                 .route = route},
                "Lower its failure rate, or use sweep.");
        }
        traits_.replies[route].by_input[0].push_back(failure);
    }

    Server& server_;
    Traits& traits_;
    const loadgen::Scenario& scenario_ = server_.setup().scenario;
    Visitor visitor_{server_};
    std::map<unsigned, loadgen::Fetched> failures_;
    std::map<unsigned, loadgen::Histogram> times_;
    Clock::time_point deadline_ = Clock::now() + 5s;
    Duration quickest_ = 24h;
};

}  // namespace

Duration record_routes(Server& server, Traits& traits) {
    return Recorder{server, traits}.record();
}

}  // namespace layerbench
