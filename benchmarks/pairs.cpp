// Pairs of two commands under a plan that is fixed here, and not chosen by `compare`.
//   pairs long-slices BASE HEAD COUNT   CPU per request in slices of 200 ms, as a reference.
//   pairs record BASE HEAD COUNT        Pairs in volleys, as rows for tests/data/volleys.csv.

#include <fmt/format.h>

#include "harness/analysis/rotations/pairs.hpp"
#include "harness/analysis/rotations/planning.hpp"
#include "harness/measure/examine.hpp"
#include "harness/measure/rotations/pair.hpp"
#include "harness/output/format.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

std::vector<PairRatios> measure(const std::string& base, const std::string& head, std::size_t count,
                                bool long_slices) {
    Trial trial{base, [](Profile& profile) { profile.load = {}; }};
    Subject other = trial.subject;
    other.spec.command = head;
    trial.examine();
    examine(trial.launcher, other);
    const PairPlan plan = short_plan({.loaded_latency = other.traits.loaded_latency,
                                      .connections = trial.setup.profile.load.connections,
                                      .max_time = 60s,
                                      .may_poll = true,
                                      .suits_volleys = true});
    std::mt19937_64 random{std::random_device{}()};
    std::vector<PairRatios> pairs(count);
    for (PairRatios& pair : pairs) {
        pair = ratios_of(measure_fresh_pairs(trial.launcher, trial.subject, {&other},
                                             long_slices ? long_slice_plan(plan) : plan, random)
                             .front());
    }
    return pairs;
}

void print_row(const PairRatios& pair) {
    const VolleyRatio volleys = pair.volleys.value();
    const LogRatio cpu = pair[Metric::cpu_ns_per_request].value();
    const LogRatio rate = pair[Metric::requests_per_second].value();
    for (const double log : {volleys.typical, volleys.total, volleys.cold_less_warm, cpu.typical, cpu.total,
                             pair.all_cpu.value(), rate.typical, rate.total,
                             pair[Metric::unloaded_latency_p50_us].value().total})
        fmt::print("{:.0f},", log * 1e4);
    fmt::print("{:d},{:d}\n", pair.base_client_bound, pair.head_client_bound);
}

}  // namespace
}  // namespace layerbench::testing

int main(int argc, char** argv) try {
    using namespace layerbench;
    const std::string which = argc == 5 ? argv[1] : "";
    if (which != "long-slices" && which != "record")
        throw std::invalid_argument{"usage: pairs long-slices|record BASE HEAD COUNT"};
    const auto pairs =
        layerbench::testing::measure(argv[2], argv[3], std::stoul(argv[4]), which == "long-slices");
    if (which == "record") {
        for (const PairRatios& pair : pairs) layerbench::testing::print_row(pair);
    } else {
        const Contrast cpu = estimate(pairs).at(Metric::cpu_ns_per_request);
        fmt::print("CPU {} ({})\n", format_change(cpu.ratio().value()), format_interval(cpu.interval()));
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
