#include <boost/json/parse.hpp>

#include "harness/output/exports.hpp"
#include "harness/output/html.hpp"
#include "harness/output/json.hpp"
#include "tests/support/made_up.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workspace.hpp"

namespace layerbench::testing {
namespace {

const std::string hostile_name =
    "=1+1,\"</title></svg></pre><img src=x onerror=alert(1)><script>document.title=1</script>";

Result saved(const std::string& command) {
    return result_from_json(try_read(source_file("tests/data/formats/1/" + command + ".json")).value(),
                            command);
}

/// Every kind of section at once, with hostile text wherever a user's own can stand.
Result hostile_result() {
    Result result = saved("ladder");
    result.problems.push_back(
        {ProblemCode::adjusted, hostile_name, hostile_name, hostile_name, hostile_name});
    Run& run = result.runs.at(0);
    run.profile = run.conditions.path = run.comparisons.at(0).head = run.servers.at(0).name =
        run.servers[0].command = hostile_name;
    run.servers[0].sites = {{hostile_name, hostile_name}};
    run.servers[0].hotspots =
        Hotspots{.event = hostile_name,
                 .buckets = {{.name = hostile_name, .ns_per_request = 1, .functions = {{hostile_name}}}}};
    return result;
}

/// Chromium, able to resolve no host.
Outcome browse(const Workspace& workspace, const std::string& options) {
    return workspace.shell(
        "HOME=$PWD chromium --headless --disable-gpu --no-sandbox --disable-quic --no-first-run "
        "--disable-sync "
        "--disable-background-networking --disable-component-update "
        "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile " +
        options + " \"file://$PWD/report.html\"");
}

TEST(Html, InChromiumHostileTextStaysTextAndDarkDiffersFromLight) {
    if (!has_chromium()) GTEST_SKIP() << "there is no chromium, or only a snap";
    if (sanitized) GTEST_SKIP() << "the page is the same as in the release tests";
    const Workspace workspace;
    workspace.write("report.html", render_html(hostile_result()));
    const Outcome page = browse(workspace, "--dump-dom");
    EXPECT_THAT(page.out, HasSubstr("&lt;img src=x onerror=alert(1)&gt;&lt;script&gt;")) << page.err;
    EXPECT_THAT(page.out, HasSubstr("<h2>Method</h2>"));
    for (const char* fetching : {"<img", "<script", "<link", "url(", "@import", "href="})
        EXPECT_THAT(page.out, Not(HasSubstr(fetching)));

    (void)browse(workspace, "--screenshot=light.png --blink-settings=preferredColorScheme=1");
    (void)browse(workspace, "--screenshot=dark.png --blink-settings=preferredColorScheme=0");
    EXPECT_GT(workspace.read("dark.png").size(), 10'000U);
    EXPECT_TRUE(workspace.read("light.png") != workspace.read("dark.png"));
}

TEST(Html, PutsTheVerdictFirstAndShowsWhatEachCommandFound) {
    for (const auto& [command, parts] : std::map<std::string, std::vector<std::string>>{
             {"compare", {"<h1>Worse</h1>", "Head against base", "p99", "Counts per request"}},
             {"ladder", {"<h1>app ", "by layer", "class=\"interval", "syscalls by name"}},
             {"gate", {"<h1>", "Budgets"}},
             {"hotspots", {"<h1>The largest clear change", "Buckets that changed", "self time"}},
             {"sweep", {"<h1>goodput runs from", "class=\"curve", "share of failures", "From inside"}}}) {
        const std::string html = render_html(saved(command));
        std::size_t at = 0;
        for (const std::string& part : parts)
            EXPECT_NE(at = html.find(part, at), std::string::npos) << command << ": " << part;
        EXPECT_NE(html.find("<h2>Method", html.find("<h2>Problems", at)), std::string::npos);
    }
    EXPECT_THAT(render_html(MadeUpRun{Truth{}}.as_usual().result("compare")), HasSubstr("class=\"sample"));
    EXPECT_THAT(render_html(hostile_result()), Not(HasSubstr("<img")));
}

TEST(Exports, CsvHasNoFormulaAndNoZeroForAnAbsentFigure) {
    const Result result{.runs = {{.profile = "=1+1,\"\n",
                                  .servers = {{{.name = " @x"},
                                               {{Metric::requests_per_second, {5, 4, 6.5}},
                                                {Metric::latency_p99_us, Figure::missing("-why")}}}}}}};
    EXPECT_EQ(render_csv(result),
              "profile,point,server,measure,value,unit,low,high,range,problems,unavailable,latency_kind\r\n"
              "\"'=1+1,\"\"?\",,' @x,requests_per_second,5,1/s,4,6.5,spread,,,\r\n"
              "\"'=1+1,\"\"?\",,' @x,latency_p99_us,,us,,,,,'-why,\r\n");
}

TEST(Exports, TrackersGetOnlyNumbersAndOneDirectionAFile) {
    Result result = saved("ladder");
    result.runs.at(0).servers.at(0).metrics[Metric::latency_p99_us] = Figure::missing("withheld");
    const boost::json::value bencher = boost::json::parse(render_bencher(result));
    const std::string profile = result.runs[0].profile;
    EXPECT_FALSE(bencher.at(profile + " / echo").as_object().contains("latency_p99_us"));
    EXPECT_NEAR(
        bencher.at(profile + " / app vs beast").at("cpu_ns_per_request_ratio").at("upper_value").as_double(),
        result.runs[0].contrast("app", Metric::cpu_ns_per_request).interval().value().high, 1e-12);

    for (const Better direction : {Better::smaller, Better::bigger}) {
        const boost::json::array entries =
            boost::json::parse(render_action_benchmark(result, direction)).as_array();
        EXPECT_FALSE(entries.empty());
        for (const boost::json::value& entry : entries) {
            EXPECT_TRUE(entry.at("value").is_number() && entry.at("unit").is_string());
            EXPECT_EQ(entry.at("name").as_string().find("per_second") != std::string::npos,
                      direction == Better::bigger);
        }
    }

    EXPECT_EQ(boost::json::parse(render_action_benchmark({}, Better::bigger)).as_array().size(), 1);

    const Workspace workspace;
    result.valid = false;
    workspace.write("invalid.json", to_json(result));
    const Outcome refused = workspace.shell("layerbench report invalid.json --format bencher");
    EXPECT_EQ(std::pair(refused.exit, refused.out), std::pair(3, std::string{}));
}

}  // namespace
}  // namespace layerbench::testing
