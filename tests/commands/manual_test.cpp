// Holds the README and docs/ to the product, as far as that needs no measuring.

#include <regex>

#include "harness/config/bucket_rules.hpp"
#include "harness/config/budget_file.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/model/rungs.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

/// By file.
std::map<fs::path, std::string> manual_pages() {
    std::map<fs::path, std::string> pages{{source_file("README.md"), {}}};
    for (const auto& entry : fs::directory_iterator{source_file("docs")}) {
        if (entry.path().extension() == ".md") pages[entry.path()];
    }
    for (auto& [file, text] : pages) text = try_read(file).value();
    return pages;
}

/// The first group of each match.
std::vector<std::string> matches_in(const std::string& text, const std::string& pattern) {
    const std::regex expression{pattern};
    return {std::sregex_token_iterator{text.begin(), text.end(), expression, 1}, {}};
}

std::vector<std::string> blocks_in(const std::string& text, const std::string& language) {
    std::vector<std::string> blocks;
    const std::string fence = "```" + language + "\n";
    for (std::size_t at = 0; (at = text.find(fence, at)) != std::string::npos;) {
        at += fence.size();
        blocks.push_back(text.substr(at, text.find("```", at) - at));
    }
    return blocks;
}

std::string without_spaces_or_comments(const std::string& code) {
    return std::regex_replace(code, std::regex{R"(//[^\n]*|\s)"}, "");
}

TEST(Manual, EveryCommandLineHasOnlyOptionsThatExist) {
    const Workspace workspace;
    std::map<std::string, std::string> helps;
    for (const auto& [file, text] : manual_pages()) {
        const std::string joined = replace_all(text, "\\\n", " ");
        for (const std::string& line :
             matches_in(joined, R"((?:\n|`|\$ |&& |bin/)(layerbench(?:-server)? [a-z]+ -[^\n`#|]*))")) {
            const std::string command = line.substr(0, line.find(" -"));
            if (!helps.contains(command)) helps[command] = workspace.shell(command + " --help").out;
            const std::string unquoted = std::regex_replace(line, std::regex{R"('[^']*'|"[^"]*")"}, "");
            for (const std::string& option : matches_in(unquoted, " (--[a-z-]+)"))
                EXPECT_THAT(helps[command], ::testing::ContainsRegex(option + "[^a-z-]"))
                    << file << ": " << line;
        }
    }
    EXPECT_GE(helps.size(), 10U);
}

TEST(Manual, EveryTomlExampleIsRead) {
    const Workspace workspace;
    workspace.write("shop.conf.in", "");
    workspace.write("users.csv", "name,password\nann,secret\n");
    const fs::path example = workspace.path() / "example.toml";
    int examples = 0;
    for (const auto& [file, text] : manual_pages()) {
        for (const std::string& block : blocks_in(text, "toml")) {
            SCOPED_TRACE(block);
            ++examples;
            workspace.write("example.toml", block);
            if (file.stem() == "gate") {
                EXPECT_NO_THROW(parse_budgets(
                    (block.starts_with("format") ? "" : "[profiles.p.app]\n") + block, example));
            } else if (file.stem() == "hotspots") {
                EXPECT_NO_THROW(BucketRules{{example.string()}});
            } else {
                EXPECT_NO_THROW(read_profile_file(example, "example"));
            }
        }
    }
    EXPECT_GE(examples, 6);
}

TEST(Manual, EveryCppExampleIsPartOfAFileThatIsCompiled) {
    using enum ProtocolKind;
    const std::vector<Rung> example{
        {.name = "routed", .protocols = {http1}, .step = "router"},
    };
    std::string compiled;
    for (const char* file :
         {"tests/probe/manual_test.cpp", "tests/added_metrics/rows.txt", "tests/commands/manual_test.cpp"})
        compiled += without_spaces_or_comments(try_read(source_file(file)).value());
    int examples = 0;
    for (const auto& [file, text] : manual_pages()) {
        for (const std::string& block : blocks_in(text, "cpp")) {
            ++examples;
            for (const std::string_view line : split(block, "\n"))
                EXPECT_NE(compiled.find(without_spaces_or_comments(std::string{line})), std::string::npos)
                    << file << ": " << line;
        }
    }
    EXPECT_GE(examples, 5);
}

TEST(Manual, EveryLinkLeadsSomewhere) {
    for (const auto& [file, text] : manual_pages()) {
        for (const std::string& link : matches_in(text, R"(\]\(([^):]+)\))")) {
            const std::size_t hash = link.find('#');
            const fs::path target = hash == 0 ? file : file.parent_path() / link.substr(0, hash);
            ASSERT_TRUE(fs::exists(target)) << file << ": " << link;
            if (hash == std::string::npos) continue;
            std::vector<std::string> anchors = matches_in(try_read(target).value(), "\n#+ ([^\n]+)");
            for (std::string& anchor : anchors)
                anchor = replace_all(std::regex_replace(lowered(anchor), std::regex{"[^a-z0-9 _-]"}, ""), " ",
                                     "-");
            EXPECT_THAT(anchors, ::testing::Contains(link.substr(hash + 1))) << file << ": " << link;
        }
    }
}

TEST(Manual, ExplainsEveryProblem) {
    const std::string page = try_read(source_file("docs/validity.md")).value();
    for (const char* name : problem_names)
        EXPECT_NE(page.find("`" + replace_all(name, "_", "-") + "`"), std::string::npos) << name;
}

}  // namespace
}  // namespace layerbench::testing
