#include "tests/support/paths.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

std::string word(const fs::path& path) {
    return shell_quote(path.string());
}

/// Installs, and then moves the whole, so that no path of the installation can have been built in.
void install_into(const Workspace& workspace, const std::string& folder) {
    workspace.must("cmake --install " + word(built_file("")) + " --prefix first && mv first " + folder);
}

/// Builds and runs the runner example in a project of its own, which cannot find the harness's dependencies.
Outcome use_the_probe(const Workspace& workspace, const std::string& lines) {
    workspace.write("user/CMakeLists.txt",
                    "cmake_minimum_required(VERSION 3.24)\nproject(user CXX)\n" + lines +
                        "\nadd_executable(user runner.cpp)\ntarget_link_libraries(user layerbench::probe)\n");
    return workspace.shell("cp " + word(source_file("examples/runner.cpp")) +
                           " user && cmake -S user -B built -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" "
                           "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON "
                           "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON && "
                           "cmake --build built && built/user");
}

TEST(Installed, FindsItsServersShimProfilesAndRulesBesideItself) {
    const Workspace workspace;
    install_into(workspace, "prefix");
    const std::string here = (workspace.path() / "prefix").string();
    workspace.must("ln -s prefix/bin/layerbench linked");
    const Outcome swept = workspace.shell(
        "./linked sweep --profile plaintext --over rate=500 --duration 50ms --repeats 1 --server 'echo "
        "{bundled} >used; {bundled} app'");
    EXPECT_EQ(swept.exit, 0) << swept;
    EXPECT_EQ(workspace.read("used"), here + "/bin/layerbench-server\n");
    EXPECT_TRUE(fs::exists(here + "/lib/layerbench/liblayerbench-allocations.so"));
    workspace.write("prefix/share/layerbench/profiles/rules/buckets.toml", "format = 999");
    EXPECT_THAT(workspace.shell("./linked hotspots").err, HasSubstr(here));
}

TEST(Installed, AnotherProjectFindsTheProbe) {
    if (sanitized) GTEST_SKIP() << "this build's library needs its sanitizers";
    const Workspace workspace;
    install_into(workspace, "prefix");
    const Outcome outcome = use_the_probe(workspace, "find_package(layerbench 0.1 REQUIRED)");
    EXPECT_THAT(outcome.out, HasSubstr("counter lookups: 90000")) << outcome;
}

TEST(Installed, AnotherProjectFetchesTheProbeFromGit) {
    if (sanitized) GTEST_SKIP() << "it would be built just as in the release tests";
    const Workspace workspace;
    workspace.must(
        "mkdir ../origin && cd ../origin && git init -qb main && for part in CMakeLists.txt cmake probe; do "
        "cp -r " +
        word(source_file("")) + "/$part .; done && git add . && git commit -qm all");
    const Outcome outcome = use_the_probe(
        workspace, "include(FetchContent)\nFetchContent_Declare(layerbench GIT_REPOSITORY file://" +
                       (workspace.root() / "origin").string() +
                       " GIT_TAG main)\nFetchContent_MakeAvailable(layerbench)");
    EXPECT_THAT(outcome.out, HasSubstr("counter lookups: 90000")) << outcome;
}

TEST(Installed, TooOldABoostIsNamed) {
    const Workspace workspace;
    workspace.write("old/BoostConfig.cmake", "");
    workspace.write("old/BoostConfigVersion.cmake",
                    "set(PACKAGE_VERSION 1.74.0)\nset(PACKAGE_VERSION_COMPATIBLE FALSE)");
    const Outcome outcome =
        workspace.shell("cmake -S " + word(source_file("")) +
                        " -B built -DBoost_ROOT=\"$PWD/old\" -DCMAKE_IGNORE_PREFIX_PATH='/usr;/usr/local;/' "
                        "2>&1 | tr -s '\\n ' ' '");
    EXPECT_THAT(outcome.out, HasSubstr("needs Boost 1.81 or later, with JSON and URL (found: 1.74.0)"));
}

TEST(CommandLine, EveryCommandHasAnExampleAndBothProgramsAVersion) {
    const Workspace workspace;
    for (const std::string command :
         {"ladder", "compare", "count", "gate", "hotspots", "sweep", "calibrate", "report", "journal", "init",
          "doctor", "rank", "bisect", "capacity", "import"}) {
        EXPECT_THAT(workspace.shell("layerbench " + command + " --help").out,
                    HasSubstr("Example: layerbench " + command));
    }
    EXPECT_THAT(workspace.shell("layerbench --version; layerbench-server --version").out,
                ::testing::MatchesRegex(
                    "layerbench [0-9.]+( \\([0-9a-f]+(-dirty)?\\))?\nlayerbench-server [0-9.]+\n"));
}

TEST(CommandLine, ColourIsOnlyForATerminalThatWantsIt) {
    const Workspace workspace;
    const std::string report = "layerbench report " + word(source_file("tests/data/formats/1/compare.json"));
    const auto on_terminal = [&](const std::string& variables) {
        return workspace.shell(variables + " script -qec " + shell_quote(report) + " /dev/null").out;
    };
    EXPECT_THAT(on_terminal("TERM=xterm NO_COLOR="), HasSubstr("\x1b[31mDecision"));
    for (const std::string& text : {on_terminal("TERM=xterm NO_COLOR=1"), on_terminal("TERM=dumb"),
                                    workspace.shell("TERM=xterm " + report).out}) {
        EXPECT_THAT(text, ::testing::AllOf(HasSubstr("Decision"), Not(HasSubstr("\x1b"))));
    }
}

}  // namespace
}  // namespace layerbench::testing
