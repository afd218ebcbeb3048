#include <gmock/gmock.h>

#include "probe/shim/ledger.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// The total that the shim, used alone, prints at exit.
long total(const std::string& times, const std::string& also_preload = "") {
    const Workspace workspace;
    workspace.must("ln -s " +
                   shell_quote(built_file(std::string{"lib/layerbench/"} + shim::library_name).string()) +
                   " shim.so");
    const Outcome outcome = workspace.shell("TIMES=" + times + " LD_PRELOAD=./shim.so" + also_preload + " " +
                                            specimen("allocator"));
    EXPECT_EQ(outcome.exit, 0) << outcome;
    return std::stol(outcome.err.substr(outcome.err.find("made ") + 5));
}

// Each time, the specimen calls 9 functions of the malloc family and 8 forms of operator new: in a
// library's constructor, in main, and in a new thread.
constexpr long calls_each_time = 3L * (9 + 8);

TEST(Shim, CountsEachCallOnceWhereverItIsMade) {
    EXPECT_EQ(total("10") - total("0"), 10 * calls_each_time);
}

TEST(Shim, CountsTheSameOverAnAllocatorWithItsOwnOperatorNew) {
    EXPECT_EQ(total("10", ":libjemalloc.so.2") - total("0", ":libjemalloc.so.2"), 10 * calls_each_time);
}

}  // namespace
}  // namespace layerbench::testing
