#include "loadgen/histogram.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

namespace layerbench::loadgen {
namespace {

RC_GTEST_PROP(Histogram, MergedQuantilesAreRightToThreeDigitsAtAnySize, ()) {
    auto values = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::int64_t>>(rc::gen::nonNegative<std::int64_t>()));
    Histogram merged;
    Histogram other;
    for (const std::int64_t value : values)
        (*rc::gen::arbitrary<bool>() ? merged : other).record(Duration{value});
    merged.merge(other);
    std::ranges::sort(values);
    RC_ASSERT(merged.count() == values.size());
    RC_ASSERT(merged.max().count() == values.back());
    for (const double share : {0.01, 0.5, 0.99, 1.0}) {
        const auto exact = static_cast<double>(
            values[static_cast<std::size_t>(std::ceil(share * static_cast<double>(values.size()))) - 1]);
        RC_ASSERT(std::abs(static_cast<double>(merged.quantile(share)->count()) - exact) <= exact / 1000);
    }
}

TEST(Histogram, HasNoQuantileWhenEmpty) {
    EXPECT_FALSE(Histogram{}.quantile(0.5));
}

}  // namespace
}  // namespace layerbench::loadgen
