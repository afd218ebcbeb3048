#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/config/selection.hpp"
#include "harness/config/sweep.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "loadgen/user.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

class Profiles : public ::testing::Test {
protected:
    Profile load(const std::string& text, const Selection& selection = {}) {
        workspace.write(project_file, text);
        return select_profiles(selection, workspace.path()).front();
    }

    std::string refusal(const std::string& text, const Selection& selection = {}) {
        return refusal_of([&] { check_profile(load(text, selection)); });
    }

    std::string wire(const Profile& profile) { return example_of(to_wire(traffic_of(profile), secrets)); }
    std::string wire(const std::string& text) { return wire(load(text)); }

    Workspace workspace;
    Secrets secrets;
};

TEST_F(Profiles, MeanWhatTheyAppearToMeanHoweverTheyAreSaved) {
    const Profile profile = load(
        "\xEF\xBB\xBF# thé\r\n[request]\r\nmethod = \"post\"\r\npath = \"/thé vert\"\r\nheaders.Version = "
        "1.10\r\n[load]\r\nconnections = \"8\"");
    EXPECT_EQ(profile.load.connections, 8);
    EXPECT_EQ(
        wire(profile),
        "POST /th%C3%A9%20vert HTTP/1.1\r\nHost: localhost\r\nVersion: 1.10\r\nContent-Length: 0\r\n\r\n");
    for (const std::string spelling : {"\"3s\"", "\"3 s\"", "\"3000ms\"", "3", "\"3\"", "3.0", "\"0.05m\""}) {
        EXPECT_EQ(load("load.duration = " + spelling).load.duration, 3s) << spelling;
    }
}

TEST_F(Profiles, ErrorsNameFileLineAndKey) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"[load]\n\nconections = 4",
         "layerbench.toml:3: load.conections is not a known key. Did you mean \"connections\"?"},
        {"[profiles.a]\nrequest.pth = '/'",
         ":2: profiles.a.request.pth is not a known key. Did you mean \"path\"?"},
        {"[load]\nconnections = 0", ":2: load.connections must be a whole number from 1 to"},
        {"[load]\nconnections = '1.000'", ":2: load.connections must be a whole number"},
        {"[load]\nduration = '9h'", ":2: load.duration must be a time"},
        {"[load]\nduration = 2s", ":2: this is not valid TOML"},
        {"load = 3", ":1: load must be a table"},
        {"request.path = 'x'", "must start with \"/\""},
        {"request.headers = { A = \"b\\r\\nC: d\" }", "request.headers.A must not hold a line break"},
        {"request.body_file = 'absent'", "does not exist"},
        {"format = 2", "Upgrade layerbench"},
        {"\xFF\xFE[", "UTF-16"}};
    for (const auto& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message));
    EXPECT_THAT(refusal("", {.load = {{"load_threads", "many"}}}),
                HasSubstr("--load-threads must be a whole number"));
    EXPECT_THAT(refusal("", {.profiles = {"plaintxt"}}), HasSubstr("Did you mean \"plaintext\"?"));
    EXPECT_THAT(refusal("", {.url = "http://example.com/"}), HasSubstr("loopback"));
    EXPECT_THAT(refusal("load.server_cpus = 1000"), HasSubstr("cannot use CPUs 1000"));
}

TEST_F(Profiles, AreRefusedBeyondTheLimits) {
    EXPECT_THAT(refusal(std::string((16 << 20) + 1, '#')), HasSubstr("limit of 16 MiB"));
    EXPECT_THAT(refusal("a = " + std::string(100'000, '[')), HasSubstr("nested"));
    EXPECT_THAT(refusal(replace_all(std::string(100'000, 'a'), "a", "a.") + "a = 1"), HasSubstr("nested"));
    EXPECT_THAT(refusal("request.body_file = '/dev/zero'"), HasSubstr("limit of 16 MiB"));
}

TEST_F(Profiles, ANamedOneSharesServerLoadAndHeadersButNotTheRest) {
    const std::string text =
        "server.command = 'shop'\nload.connections = 8\nexpect.status = 201\n"
        "request = { method = 'POST', body = 'x', headers = { Token = 't' } }\n"
        "[profiles.search]\nrequest.path = '/search'";
    const Profile search = load(text, {.profiles = {"search"}, .load = {{"repeats", "2"}}});
    EXPECT_EQ(wire(search), "GET /search HTTP/1.1\r\nHost: localhost\r\nToken: t\r\n\r\n");
    EXPECT_FALSE(search.expect.status);
    EXPECT_EQ(search.load.connections, 8);
    EXPECT_EQ(search.load.repeats, 2);
    EXPECT_EQ(load(text, {.profiles = {"json"}}).server.value().command, "shop");
    EXPECT_EQ(load(text, {.choice = {"other"}}).server.value().command, "other");
}

TEST_F(Profiles, TakeSecretsFromTheEnvironmentAndNumbersInSequence) {
    ::setenv("TEST_TOKEN", "s3cret {seq}", 1);
    const std::string text = "request = { path = '/{seq}', body = '${TEST_TOKEN} $${KEPT} $5 {x} {seq}' }";
    EXPECT_THAT(
        wire(text),
        ::testing::MatchesRegex(
            R"(GET /[0-9]{15} .*Content-Length: 43\s+s3cret \{seq\} \$\{KEPT\} \$5 \{x\} [0-9]{15})"));
    EXPECT_EQ(secrets.redact("a s3cret {seq} b s3cret%20{seq}"), "a ${TEST_TOKEN} b ${TEST_TOKEN}");
    EXPECT_THAT(refusal("request.body = '${TEST_UNSET}'"), HasSubstr("${TEST_UNSET}, which is not set"));
    ::setenv("TEST_TOKEN", "a\r\nInjected: b", 1);
    EXPECT_THAT(refusal("request.headers.A = '${TEST_TOKEN}'"), HasSubstr("line break"));
}

TEST_F(Profiles, TheFirstFormatStillLoads) {
    const Profile profile =
        select_profiles({.profiles = {"search"}}, source_file("tests/data/formats/1")).front();
    EXPECT_EQ(profile.request.path, "/search?q=tea");
    EXPECT_EQ(profile.server.value().start_timeout, 20s);
    EXPECT_EQ(profile.dependencies.at("db").port, 5432);
}

RC_GTEST_PROP(Toml, AnyTextSurvivesBeingWrittenAndRead, (const std::string& bytes)) {
    const auto entries = TomlTable::parse(toml_key(bytes) + " = " + toml_string(bytes), "test").entries();
    RC_ASSERT(entries.at(0).key() == probe::valid_utf8(bytes));
    RC_ASSERT(entries.at(0).text() == probe::valid_utf8(bytes));
}

RC_GTEST_PROP(Durations, AreWithinTheirLimitsOrRefused, ()) {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"0123456789.-e smhinf"}));
    try {
        const Duration time = parse_duration(text.substr(0, 5), 10ms, 1h);
        RC_ASSERT(time >= 10ms && time <= 1h);
    } catch (const BadValue& bad) {
        RC_ASSERT(std::string_view{bad.what()}.starts_with("must be a time"));
    }
}

TEST(Placeholders, LeaveOtherBracesAndStayTextInAShell) {
    const std::string hostile = "a b'\"$(echo no)`x`\\";
    const Placeholders values{{"port", "80"}, {"dir", hostile}};
    EXPECT_EQ(fill_text(R"(server { listen {port}; } {"a": {port}} ${port} {other})", values),
              R"(server { listen 80; } {"a": 80} ${port} {other})");
    EXPECT_EQ(capture({in_shell(fill_command(R"(printf '%s|' {dir} "{dir}" 'x{dir}')", values))}).output,
              hostile + "|" + hostile + "|x" + hostile + "|");
}

}  // namespace
}  // namespace layerbench::testing
