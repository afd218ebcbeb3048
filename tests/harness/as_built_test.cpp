#include "harness/system/as_built.hpp"

#include <gmock/gmock.h>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

TEST(AsBuilt, UndoesWhatWasAddedChangedOrRemoved) {
    const Workspace workspace;
    workspace.must(
        "mkdir -p .git data/old; echo seed >data/db; echo a >data/old/a; echo : >run; chmod +x run; ln -s "
        "run link");
    const std::string listing =
        "find . -name .git -prune -o -type f -printf '%p %m %s %T@\\n' -o -printf '%p %l\\n' | sort";
    const std::string before = workspace.shell(listing).out;
    const AsBuilt files{workspace.path()};
    EXPECT_FALSE(files.is_kept());
    files.keep();
    EXPECT_FALSE(files.restore());

    workspace.must(
        "echo grown >data/db; rm -r data/old run; mkdir run; ln -sf data link; mkdir -p logs/today");
    EXPECT_TRUE(files.restore());
    EXPECT_EQ(workspace.shell(listing).out, before);
    EXPECT_EQ(workspace.read("data/db"), "seed\n");
}

}  // namespace
}  // namespace layerbench::testing
