#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <cstdlib>
#include <regex>

#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

std::string released_file(const std::string& name) {
    return try_read(source_file("tests/data/" + name)).value();
}

std::string released_word(const std::string& name) {
    return shell_quote(source_file("tests/data/" + name).string());
}

std::string reported(const Workspace& workspace, const std::string& file, const std::string& format) {
    const Outcome outcome = workspace.shell("layerbench report " + file + " --format " + format);
    EXPECT_EQ(outcome.exit, 0) << file << " as " << format << "\n" << outcome.err;
    return outcome.out;
}

/// Versions of Boost.JSON differ in the last digits of what they read.
bool is_same_number(double released, double now) {
    return std::abs(now - released) <= std::abs(released) * 1e-12;
}

/// Every released key and value must be there still. Objects may have gained keys.
void expect_kept(const boost::json::value& released, const boost::json::value& now,
                 const std::string& where) {
    if (released.is_object() && now.is_object()) {
        for (const auto& member : released.get_object()) {
            const std::string path = where + "." + std::string{member.key()};
            if (const auto* kept = now.get_object().if_contains(member.key())) {
                expect_kept(member.value(), *kept, path);
            } else {
                ADD_FAILURE() << path << " is gone";
            }
        }
    } else if (released.is_array() && now.is_array()) {
        ASSERT_EQ(now.get_array().size(), released.get_array().size()) << where;
        for (std::size_t i = 0; i < released.get_array().size(); ++i)
            expect_kept(released.at(i), now.at(i), where + "[" + std::to_string(i) + "]");
    } else {
        EXPECT_TRUE(released.is_double() && now.is_number()
                        ? is_same_number(released.get_double(), now.to_number<double>())
                        : released == now)
            << where << " was " << boost::json::serialize(released) << " and is "
            << boost::json::serialize(now);
    }
}

/// The entries of a list under their names, so that their order and any new ones do not matter.
boost::json::value entries_by_name(const std::string& list) {
    const boost::json::value entries = boost::json::parse(list);
    boost::json::object named;
    for (const auto& entry : entries.as_array()) named[entry.at("name").as_string()] = entry;
    return named;
}

bool is_same_cell(const std::string& released, const std::string& now) {
    const auto is_number = [](const std::string& cell) {
        char* end = nullptr;
        std::strtod(cell.c_str(), &end);
        return !cell.empty() && *end == '\0';
    };
    return released == now ||
           (is_number(released) && is_number(now) && is_same_number(std::stod(released), std::stod(now)));
}

/// A comma within quotes splits a cell too, which does no harm when both sides are split alike.
std::vector<std::vector<std::string>> csv_rows_in(const std::string& text) {
    std::vector<std::vector<std::string>> rows;
    for (const std::string_view line : split(text, "\r\n")) {
        auto& row = rows.emplace_back(1);
        for (const char c : line) c == ',' ? void(row.emplace_back()) : row.back().push_back(c);
    }
    return rows;
}

/// Rows may be added anywhere below the heading, and columns on the right.
void expect_rows_kept(const std::string& released_text, const std::string& text) {
    const auto released = csv_rows_in(released_text);
    const auto now = csv_rows_in(text);
    ASSERT_FALSE(now.empty());
    for (const auto& row : released) {
        const auto keeps_it = [&](const std::vector<std::string>& other) {
            return other.size() >= row.size() &&
                   std::equal(row.begin(), row.end(), other.begin(), is_same_cell);
        };
        EXPECT_TRUE(&row == &released.front() ? keeps_it(now.front()) : std::ranges::any_of(now, keeps_it))
            << "this row is gone or changed: " << ::testing::PrintToString(row);
    }
}

TEST(Release, EveryKeyAndSpellingOfAResultComesBack) {
    const Workspace workspace;
    const std::string file = "release/every-key.json";
    expect_kept(boost::json::parse(released_file(file)),
                boost::json::parse(reported(workspace, released_word(file), "json")), "");
}

TEST(Release, ItsResultsOpenInEveryFormatAndLoseNothing) {
    const Workspace workspace;
    for (const auto& entry : fs::recursive_directory_iterator{source_file("tests/data/formats")}) {
        const fs::path& path = entry.path();
        if (path.extension() != ".json" || path.stem() == "snapshot" || path.stem() == "telemetry") continue;
        const std::string file = fs::relative(path, source_file("tests/data")).string();
        expect_kept(boost::json::parse(released_file(file)),
                    boost::json::parse(reported(workspace, released_word(file), "json")), file);
        for (const std::string format : {"text", "markdown", "html", "csv", "bencher",
                                         "github-action-benchmark", "github-action-benchmark-bigger"})
            EXPECT_NE(reported(workspace, released_word(file), format), "") << file << " as " << format;
    }
}

TEST(Release, AComparisonByAnEarlierMethodShowsTheFiguresThatItWasSavedWith) {
    const std::string text = reported(Workspace{}, released_word("formats/1-048b57a/compare.json"), "text");
    const std::string saved = released_file("formats/1-048b57a/compare.txt");
    const std::regex figures{R"(\n(CPU/request|req/s|p99|allocations) +([^a-z(\n]|[µnm]s)+)"};
    const auto rows_in = [&](const std::string& table) {
        std::vector<std::string> rows;
        for (std::sregex_iterator row{table.begin(), table.end(), figures}; row != std::sregex_iterator{};
             ++row)
            rows.push_back(replace_all(row->str(), " ", ""));
        return rows;
    };
    EXPECT_THAT(rows_in(saved), ::testing::SizeIs(::testing::Ge(4)));
    EXPECT_THAT(rows_in(text), ::testing::IsSupersetOf(rows_in(saved))) << text;
    const std::size_t why = saved.find("Why: ");
    EXPECT_THAT(text, HasSubstr(saved.substr(why, saved.find('\n', why) - why)));
}

TEST(Release, BudgetsAndAJournalWithTheLaterKeysOpen) {
    const Workspace workspace;
    workspace.must("cp " + released_word("formats/1-048b57a") + "/*.toml .; chmod u+w *.toml");
    const Outcome gate = workspace.shell(
        "layerbench gate --budgets budgets.toml --server false --connections 4 --path /other");
    EXPECT_EQ(gate.exit, 2) << gate;
    EXPECT_THAT(gate.err, HasSubstr("/other"));
    EXPECT_THAT(workspace.shell("layerbench journal --journal journal.toml").out,
                HasSubstr("copy the reply"));
}

TEST(Release, ItsExportsKeepEveryRowAndEntry) {
    const Workspace workspace;
    for (const std::string command : {"compare", "ladder", "sweep"}) {
        SCOPED_TRACE(command);
        const auto now = [&](const std::string& format) {
            return reported(workspace, released_word("formats/1/" + command + ".json"), format);
        };
        const std::string stem = "release/" + command + ".";
        expect_rows_kept(released_file(stem + "csv"), now("csv"));
        expect_kept(boost::json::parse(released_file(stem + "bencher.json")),
                    boost::json::parse(now("bencher")), "bencher");
        for (const std::string format : {"github-action-benchmark", "github-action-benchmark-bigger"})
            expect_kept(entries_by_name(released_file(stem + format + ".json")), entries_by_name(now(format)),
                        format);
    }
}

TEST(Release, ItsSnapshotOpensWithinAResult) {
    const Workspace workspace;
    const std::string result =
        R"({"format": 1, "command": "ladder", "valid": true, "runs": [{"servers": [{"inside": )"
        R"({"probes": [{"snapshot": )" +
        released_file("formats/1/snapshot.json") + "}]}}]}]}";
    workspace.write("result.json", result);
    expect_kept(boost::json::parse(result), boost::json::parse(reported(workspace, "result.json", "json")),
                "");
}

TEST(Release, ItsProfileBudgetsRulesAndJournalOpen) {
    const Workspace workspace;
    workspace.must("cp " + released_word("formats/1") + "/*.toml .; chmod u+w *.toml");

    // The gate reads the budgets and their profile, and stops at the changed path before it starts anything.
    // The profile's own CPUs may not exist here.
    const Outcome gate = workspace.shell(
        "cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)\n"
        "layerbench gate --budgets budgets.toml --path /other --server-cpus $cpu --load-cpus $cpu");
    EXPECT_EQ(gate.exit, 2) << gate;
    EXPECT_THAT(gate.err, ::testing::AllOf(HasSubstr("/orders"), HasSubstr("/other")));

    workspace.must("rm layerbench.toml");
    const Outcome hotspots = workspace.shell("layerbench hotspots --rules rules.toml --server false");
    EXPECT_EQ(hotspots.exit, 3) << hotspots;

    const Outcome added =
        workspace.shell("layerbench compare --base false --head false --journal journal.toml --note later");
    EXPECT_EQ(added.exit, 3) << added;
    EXPECT_THAT(workspace.shell("layerbench journal --journal journal.toml").out,
                ::testing::AllOf(HasSubstr("check each request twice"), HasSubstr("later")));
}

}  // namespace
}  // namespace layerbench::testing
