#pragma once

#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "harness/analysis/analyse.hpp"

// Samples as rotations would have taken them, of servers whose truth is known.
namespace layerbench::testing {

/// What a server's timings are, as multiples of an ordinary one's. Those that are left out are 1.
using Truth = std::map<Metric, double>;

/// Deviations, as shares.
struct Noise {
    double process = 0.003;
    double reading = 0.003;
};

class MadeUpRun {
public:
    /// The first server is the base of the others.
    explicit MadeUpRun(const std::vector<std::pair<std::string, Truth>>& servers, std::uint64_t seed = 2)
        : random_{seed} {
        samples.plan = RotationPlan{.volley_connections = 8, .slice_ms = 20};
        for (const auto& [name, truth] : servers) {
            if (!samples.servers.empty()) samples.comparisons.push_back({samples.servers.front().name, name});
            samples.servers.push_back({name});
            samples.plan->runs[name] = 20;
            truths.push_back(truth);
        }
    }

    explicit MadeUpRun(const Truth& head, std::uint64_t seed = 2)
        : MadeUpRun{{{"base", {}}, {"head", head}}, seed} {}

    /// So many more. With `slices`, each has a life of that many.
    MadeUpRun& rotate(unsigned rotations, unsigned slices = 0) {
        for (unsigned i = 0; i < rotations; ++i) {
            samples.seconds_in_laps = samples.seconds_in_laps.value_or(0) + 0.06;
            for (std::size_t place = 0; place < truths.size(); ++place) {
                RotationSamples rotation{.readings = read(truths[place], slices), .slices = slices};
                for (const Truth& route : routes)
                    rotation.routes.push_back(read(place == 0 ? Truth{} : route, slices));
                samples.servers[place].rotations.push_back(std::move(rotation));
            }
        }
        samples.conditions.requests.resize(routes.size());
        for (std::size_t route = 0; route < routes.size(); ++route)
            samples.conditions.requests[route] = {.name = "route " + std::to_string(route), .share = 0.5};
        return *this;
    }

    /// As many as a usual comparison takes.
    MadeUpRun& as_usual() { return rotate(29).rotate(1, 100); }

    [[nodiscard]] Analysis analysed(Rule rule = {}) const {
        if (rule.question == Question::figures) rule.question = Question::verdict;
        return analyse(samples, rule);
    }

    [[nodiscard]] Comparison compared(const Rule& rule = {}) const {
        return analysed(rule).run.comparisons.at(0);
    }

    [[nodiscard]] Result result(const std::string& command, const Rule& rule = {}) const {
        Result whole{.command = command};
        add_analysis(whole, analysed(rule));
        return whole;
    }

    /// With the long tails of a shared host's.
    double draw(double deviation) { return deviation * tails_(random_) * std::sqrt(0.6); }

    RunSamples samples;
    std::vector<Truth> truths;
    std::vector<Truth> routes;  ///< Of every server but the first.
    Noise noise;

private:
    Series read(const Truth& truth, unsigned slices) {
        Series series;
        for (const Metric metric : rotated_metrics()) {
            const unsigned readings = metric->timed == Timed::in_laps ? 4 : slices;
            if (readings == 0 || (metric->is_optional && !truths.back().contains(metric))) continue;
            // 10 µs, 10 ms, or 10,000 a second.
            const double level =
                1e4 * (truth.contains(metric) ? truth.at(metric) : 1) * std::exp(draw(noise.process));
            for (unsigned i = 0; i < readings; ++i)
                series[metric].push_back(level * std::exp(draw(noise.reading)));
        }
        return series;
    }

    std::mt19937_64 random_;
    std::student_t_distribution<double> tails_{5};
};

}  // namespace layerbench::testing
