// Checkouts of repositories as CI systems leave them.

#include <gmock/gmock.h>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

class Checkout : public ::testing::Test {
protected:
    /// Two commits of `data`, in `../origin`.
    void commit_twice(const std::string& preparation = "true") const {
        workspace.must(
            "git init -q ../origin; cd ../origin; git config uploadpack.allowFilter true; " + preparation +
            "; for v in old new; do echo $v >data; git add .; git commit -qm $v; git tag -am $v $v; done");
    }

    /// The build only shows what it was given.
    [[nodiscard]] Outcome build_base() const {
        return workspace.shell(
            "layerbench compare --git HEAD~1..HEAD --server true --build 'echo has $(cat data) at $(git "
            "describe); false'");
    }

    Workspace workspace;
};

TEST_F(Checkout, OfAPartialCloneHasEveryFileOrFails) {
    commit_twice();
    workspace.must(R"(git clone -q --filter=blob:none "file://$PWD/../origin" .; mv ../origin ../away)");
    workspace.environment["GIT_NO_LAZY_FETCH"] = "0";
    EXPECT_THAT(build_base().err, HasSubstr("could not be checked out"));
    workspace.must("mv ../away ../origin");
    EXPECT_THAT(build_base().err, HasSubstr("has old at old"));
}

TEST_F(Checkout, OfAPartialCloneGetsBasesOwnProfileAndLeavesTheCloneAsItWas) {
    workspace.must(R"(git init -q ../origin; cd ../origin; git config uploadpack.allowFilter true
        for v in old new; do
            echo "server = { command = 'true', build = 'echo built as $v; false' }" >layerbench.toml
            git add .; git commit -qm $v
        done
        cd - >/dev/null; git clone -q --filter=blob:none "file://$PWD/../origin" .)");
    workspace.environment["GIT_NO_LAZY_FETCH"] = "0";
    const std::string before = workspace.shell("find .git/objects").out;
    EXPECT_THAT(workspace.shell("layerbench compare --git HEAD~1..HEAD").err, HasSubstr("built as old"));
    EXPECT_EQ(workspace.shell("find .git/objects").out, before);
}

TEST_F(Checkout, HasTheContentsOfLfsFiles) {
    commit_twice("git lfs install --local; git lfs track data");
    workspace.environment["GIT_CONFIG_NOSYSTEM"] = "1";
    workspace.must(R"(git clone -q "file://$PWD/../origin" .; git lfs install --local; git lfs pull)");
    EXPECT_THAT(build_base().err, HasSubstr("has old at old"));
    workspace.environment["GIT_LFS_SKIP_SMUDGE"] = "1";
    EXPECT_THAT(build_base().err, HasSubstr("could not be checked out"));
}

TEST_F(Checkout, OfAnotherUsersRepositoryWorksOnceThatIsAllowed) {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can give a folder away";
    commit_twice();
    workspace.must("git clone -q ../origin .; chown -R nobody .");
    workspace.environment["GIT_CONFIG_GLOBAL"] = workspace.root() / "gitconfig";
    workspace.environment["SUDO_UID"] = "0";
    EXPECT_THAT(build_base().err, HasSubstr("which another user owns"));
    workspace.must(R"(git config --global --add safe.directory "$PWD")");
    EXPECT_THAT(build_base().err, HasSubstr("has old at old"));
}

}  // namespace
}  // namespace layerbench::testing
