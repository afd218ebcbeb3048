#define LAYERBENCH_PROBE_DISABLED
#include <gtest/gtest.h>

#include <layerbench/probe/probe.hpp>

namespace layerbench::probe {
namespace {

static_assert(sizeof(Context) <= 32);

TEST(CompiledOut, RecordsNothingAndLeavesTheProgramAsItWas) {
    int failures = 0;
    const Snapshot snapshot = run([&](Context& context) {
        context.inc("rows");
        current().note("shard", "a");
        context.fail(std::runtime_error{"no"});
        if (!context.succeeded() && context.counters().empty()) ++failures;
    });
    EXPECT_EQ(failures, 1000);
    EXPECT_EQ(snapshot.count(), 0U);
}

}  // namespace
}  // namespace layerbench::probe
