// What the program says of itself to editors, shells and people.

#include <fmt/format.h>

#include <boost/json/parse.hpp>

#include "harness/config/budget_file.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/schemas.hpp"
#include "harness/import/json_input.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

/// A reader that meets an unknown key lists those that it takes. Returns how many tables were held to that.
int expect_keys_of_reader(const boost::json::value& schema, const std::string& table,
                          const std::function<void(const std::string&)>& read) {
    if (const boost::json::value& each = value_at(schema, "/items"); each.is_object())
        return expect_keys_of_reader(each, "[[" + table.substr(0, table.size() - 1) + "]]\n", read);
    const auto below = [&](std::string_view key) { return table + std::string{key} + "."; };
    int tables = 0;
    std::vector<std::string> keys;
    for (const auto& member : members_at(schema, "/properties")) {
        keys.emplace_back(member.key());
        tables += expect_keys_of_reader(member.value(), below(member.key()), read);
    }
    if (const boost::json::value& others = value_at(schema, "/additionalProperties"); others != false)
        return tables + (others.is_object() ? expect_keys_of_reader(others, below("own"), read) : 0);
    EXPECT_THAT(refusal_of([&] { read(table + "unknown = 1"); }),
                HasSubstr(fmt::format("The choices are: {}.", fmt::join(keys, ", "))))
        << table;
    return tables + 1;
}

TEST(Schemas, HaveTheKeysThatTheReadersTake) {
    const Workspace workspace;
    const auto read_profile = [&](const std::string& text) {
        workspace.write("profile.toml", text);
        read_profile_file(workspace.path() / "profile.toml", "default");
    };
    EXPECT_GE(expect_keys_of_reader(profile_schema(), "", read_profile), 30);
    EXPECT_GE(expect_keys_of_reader(budgets_schema(), "",
                                    [](const std::string& text) { parse_budgets(text, "budgets.toml"); }),
              5);
}

TEST(Schemas, TakeTheShippedAndSavedFilesAndNoMisspeltKey) {
    const Workspace workspace;
    if (workspace.shell("/usr/bin/python3 -c 'import jsonschema, tomllib'").exit != 0)
        GTEST_SKIP() << "there is no validator";
    workspace.write("check.py", R"(import json, jsonschema, sys, tomllib
schema = json.load(sys.stdin)
jsonschema.Draft7Validator.check_schema(schema)
for name in sys.argv[1:]:
    jsonschema.Draft7Validator(schema).validate((json if name.endswith("json") else tomllib).load(open(name, "rb")))
)");
    const auto check = [&](const std::string& kind, const std::string& files) {
        return workspace.shell(fmt::format("top={}; layerbench schema {} | /usr/bin/python3 check.py {}",
                                           shell_quote(source_file("").string()), kind, files));
    };
    ASSERT_EQ(workspace.shell("layerbench init && layerbench doctor --json ../result.json").exit, 0);
    const std::string profile = workspace.read("layerbench.toml");
    ASSERT_THAT(profile, ::testing::StartsWith("#:schema /"));
    EXPECT_EQ(boost::json::parse(try_read(profile.substr(9, profile.find('\n') - 9)).value()),
              profile_schema());
    EXPECT_EQ(check("profile", R"(layerbench.toml "$top"/profiles/*.toml "$top"/examples/rungs/*.toml)").err,
              "");
    EXPECT_EQ(check("budgets", R"("$top"/profiles/budgets/*.toml)").err, "");
    EXPECT_EQ(
        check(
            "result",
            R"(../result.json "$top"/tests/data/formats/*/compare*.json "$top"/tests/data/formats/*/ladder.json)")
            .err,
        "");
    workspace.write("wrong.toml", "server.comand = 'x'");
    EXPECT_THAT(check("profile", "wrong.toml").err, HasSubstr("comand"));
    workspace.write("wrong.json",
                    R"({"format": 1, "command": "compare", "valid": true, "runs": [], "verdict": "fine"})");
    EXPECT_THAT(check("result", "wrong.json").err, HasSubstr("fine"));
}

TEST(Completion, InBashGivesCommandsOptionsAndChoices) {
    const Workspace workspace;
    workspace.write("complete", R"sh(. <(layerbench completion bash)
        COMP_WORDS=(layerbench "$@"); COMP_CWORD=$#; _layerbench layerbench "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")sh");
    EXPECT_EQ(workspace.shell("bash complete bi").out, "bisect\n");
    EXPECT_EQ(workspace.shell("bash complete compare --head-").out, "--head-image\n");
    EXPECT_EQ(workspace.shell("bash complete report x.json --format m").out, "markdown\n");
    EXPECT_EQ(workspace.shell("bash complete schema b").out, "budgets\n");
}

TEST(Help, ShowsTheUsualOptionsFirstAndTheManPageHasAll) {
    const Workspace workspace;
    const std::string help = workspace.shell("layerbench compare --help").out;
    EXPECT_LT(help.find("  --server"), help.find("More options"));
    EXPECT_LT(help.find("More options"), help.find("  --layouts"));
    EXPECT_THAT(try_read(built_file("share/man/man1/layerbench.1")).value(),
                ::testing::AllOf(HasSubstr(".SS bisect"), HasSubstr(R"(\-\-layouts)")));
}

TEST(Version, NamesTheCommitAsEveryResultDoes) {
    const Workspace workspace;
    const Toolchain built = workspace.layerbench("doctor").result.toolchain;
    EXPECT_EQ(workspace.shell("layerbench --version").out, "layerbench " + built.version() + "\n");
    if (workspace
            .shell("cd " + shell_quote(source_file("").string()) + " && test -e .git && git rev-parse HEAD")
            .exit == 0) {
        EXPECT_THAT(built.commit, ::testing::MatchesRegex("[0-9a-f]{7,}(-dirty)?"));
    }
}

}  // namespace
}  // namespace layerbench::testing
