#include <fmt/format.h>

#include "harness/output/footnotes.hpp"
#include "harness/output/format.hpp"
#include "harness/output/text.hpp"

namespace layerbench {

std::string render_calibration(const Result& result, const Run& run) {
    if (!result.calibration) return {};
    const Calibration& found = *result.calibration;
    const auto percent = [](double share) { return fmt::format("{:.1f}%", share * 100); };
    const auto resolution = [&](std::optional<double> change) {
        return change ? percent(*change) : "over 50%";
    };

    std::vector<Row> measured{{"head", "truth", "measured", "99% interval", "pairs"}};
    for (const Comparison& comparison : run.comparisons) {
        const auto cpu = comparison.metrics.find(Metric::cpu_ns_per_request);
        if (cpu == comparison.metrics.end() || !cpu->second.paired) continue;
        measured.push_back({comparison.head,
                            format_change(comparison.head == "planted" ? found.planted_ratio : 1),
                            format_change(*cpu->second.ratio()), format_interval(cpu->second.interval()),
                            std::to_string(comparison.rotations.value_or(0))});
    }
    const std::vector<Row> simulated{
        {"equal servers called worse or better", percent(found.false_verdict_share)},
        {"equal servers called same", percent(found.same_share),
         fmt::format("in CPU, typically after {:.1f} s of pairs", found.seconds_to_same)},
        {"the planted cost called worse", percent(found.planted_found_share)},
        {"least change found by default", resolution(found.resolves_by_default), "95 times in 100"},
        {"least change found with care", resolution(found.resolves_with_care),
         "with --margin 0.5% --max-time 180s"}};
    return fmt::format(
        "{}\n\nCPU/request against an equal server; one pair deviates by {}:\n{}\nIn {} comparisons "
        "resampled from those pairs:\n{}{}",
        describe_load(run.conditions), percent(found.pair_deviation), format_table(measured, "lrrlr"),
        format_count(found.simulated_comparisons), format_table(simulated, "lrl"),
        Footnotes{result, run}.text());
}

}  // namespace layerbench
