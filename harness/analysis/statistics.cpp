#include "harness/analysis/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace layerbench {
namespace {

Estimate mean_without_ends(std::vector<double> values, std::size_t cut) {
    std::ranges::sort(values);
    const auto kept = static_cast<double>(values.size() - 2 * cut);
    const auto skip = static_cast<std::ptrdiff_t>(cut);
    Estimate estimate{.centre = std::accumulate(values.begin() + skip, values.end() - skip, 0.0) / kept,
                      .degrees_of_freedom = values.size() - 2 * cut - 1};
    if (estimate.degrees_of_freedom == 0) return estimate;

    const double low = values[cut];
    const double high = values[values.size() - 1 - cut];
    for (double& value : values) value = std::clamp(value, low, high);
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    estimate.standard_error = std::sqrt(squares / (kept * (kept - 1)));
    return estimate;
}

}  // namespace

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::optional<double> Estimate::half_width(double z) const {
    namespace math = boost::math;
    using InDoubles = math::policies::policy<math::policies::promote_double<false>>;
    if (degrees_of_freedom == 0) return std::nullopt;
    const double tail = std::erfc(z / std::sqrt(2.0)) / 2;
    const math::students_t_distribution<double, InDoubles> student{static_cast<double>(degrees_of_freedom)};
    return standard_error * math::quantile(math::complement(student, tail));
}

Estimate trimmed_mean(std::vector<double> values, Trim trim) {
    const std::size_t cut = trim == Trim::none || values.size() < fewest_to_trim ? 0 : values.size() / 5;
    return mean_without_ends(std::move(values), cut);
}

Estimate plain_mean(std::vector<double> values) {
    return mean_without_ends(std::move(values), 0);
}

Figure spread_figure(const std::vector<double>& values, Method method, const std::string& reason) {
    if (values.empty()) return Figure::missing(reason);
    const auto [min, max] = std::ranges::minmax(values);
    return {.value = median(values), .min = min, .max = max, .method = method};
}

double two_sided_z(double alpha) {
    return boost::math::quantile(boost::math::complement(boost::math::normal{}, alpha / 2));
}

}  // namespace layerbench
