// From a profile's routes, variables and login to the bytes that are sent.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "harness/config/data_file.hpp"
#include "harness/config/routes.hpp"
#include "harness/config/selection.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/sweep.hpp"
#include "harness/config/values.hpp"
#include "harness/model/wire.hpp"
#include "loadgen/user.hpp"
#include "tests/support/trial.hpp"

namespace layerbench::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Pointwise;
using ::testing::StartsWith;

class Traffics : public ::testing::Test {
protected:
    loadgen::Scenario scenario(const std::string& text, const Selection& selection = {}) {
        workspace.write(project_file, text);
        const Profile profile = select_profiles(selection, workspace.path()).front();
        check_names(traffic_of(profile));
        return to_wire(traffic_of(profile), secrets);
    }

    static std::string sent(const loadgen::User& user, loadgen::Call call) {
        std::string bytes;
        user.write(call, bytes);
        return bytes;
    }

    Workspace workspace;
    Secrets secrets;
};

TEST_F(Traffics, AValueIsEncodedForWhereItLands) {
    const std::string variables = "variables = { v = ['a \"b\"/é&'], n = { range = [7, 7] } }\n[request]\n";
    EXPECT_EQ(example_of(scenario(variables + R"(method = "POST"
        path = "/{v}?q={v}"
        headers.X = "{v}"
        body = '{"a": "<{v}>", "b": {v}, "c": {n}}')")),
              "POST /a%20%22b%22%2F%C3%A9%26?q=a%20%22b%22%2F%C3%A9%26 HTTP/1.1\r\nHost: localhost\r\n"
              "X: a \"b\"/é&\r\nContent-Length: 50\r\n\r\n"
              R"({"a": "<a \"b\"/é&>", "b": "a \"b\"/é&", "c": 7})");
    EXPECT_THAT(example_of(scenario(variables + "body = 'q={v}&n={n}'")),
                EndsWith("\r\n\r\nq=a%20%22b%22%2F%C3%A9%26&n=7"));
}

TEST_F(Traffics, AChunkedBodyIsFramedAtItsRealLength) {
    const std::string start = "variables.v = ['0123456789']\n[[requests]]\nchunked = true\n";
    EXPECT_THAT(example_of(scenario(start + "body = 'x {v}'")),
                EndsWith("Transfer-Encoding: chunked\r\n\r\nc\r\nx 0123456789\r\n0\r\n\r\n"));
    EXPECT_THAT(example_of(scenario(start + "body = 'abc'")),
                EndsWith("chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"));
}

TEST_F(Traffics, AStepThatFollowsHasTheShareOfItsEntry) {
    const auto mix = scenario(R"(requests = [
        { path = "/a", weight = 2 }, { path = "/off", weight = 0 }, { path = "/b", then = [{ path = "/c" }] }])");
    EXPECT_THAT(mix.shares(), Pointwise(DoubleNear(1e-12), std::vector{0.5, 0.25, 0.25}));
}

TEST_F(Traffics, ALoginsCookiesAndCapturesGoWithLaterRequests) {
    const auto login = scenario(R"(
        request.headers.Authorization = "Bearer {token}"
        session = [{ path = "/login", capture.token = { json = "/data/token" } }]
        requests = [{ path = "/new", capture.at = { header = "location" }, then = [{ path = "{at}" }] }])");
    loadgen::User user{login, 0};
    EXPECT_EQ(sent(user, {.route = 2}), "GET /login HTTP/1.1\r\nHost: localhost\r\n\r\n");
    EXPECT_EQ(user.learn(2, {.status = 200, .body = "{}"}).value().kind, loadgen::Fault::Kind::capture);
    EXPECT_FALSE(user.learn(
        2,
        {.status = 200, .headers = {{"Set-Cookie", "id=c1; Path=/"}}, .body = R"({"data":{"token":"t1"}})"}));
    EXPECT_FALSE(user.learn(0, {.status = 201, .headers = {{"Location", "https://shop.example/new/9#top"}}}));
    EXPECT_EQ(sent(user, {.route = 1}),
              "GET /new/9 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer t1\r\nCookie: id=c1\r\n\r\n");
    EXPECT_EQ(user.describe({.route = 1}), "GET {at}");
}

TEST_F(Traffics, TheColumnsOfARowStayTogetherAndAUserKeepsTheirs) {
    workspace.write("users.csv", "name,home\nann,1\nbo,2\n");
    const auto rows = scenario(R"(variables.user.file = "users.csv"
        session = [{ path = "/login/{user.name}" }]
        request.path = "/{user.name}/{user.home}")");
    for (std::uint64_t draw = 0; draw < 20; ++draw) {
        EXPECT_THAT(sent({rows, 0}, {.draw = draw}), StartsWith("GET /ann/1 "));
        EXPECT_THAT(sent({rows, 1}, {.draw = draw}), StartsWith("GET /bo/2 "));
    }
}

TEST_F(Traffics, TheCommandLineGivesARequestAndASweepKeepsTheUsers) {
    workspace.write("order.json", "{}");
    EXPECT_EQ(example_of(scenario("requests = [{ path = '/a' }, { path = '/b' }]",
                                  {.path = "/c",
                                   .method = "put",
                                   .body = "@" + (workspace.path() / "order.json").string(),
                                   .headers = {"A: b: c"}})),
              "PUT /c HTTP/1.1\r\nHost: localhost\r\nA: b: c\r\nContent-Length: 2\r\n\r\n{}");
    EXPECT_THAT(example_of(scenario("server.command = 'shop'\nrequest.path = '/mine'",
                                    {.profiles = {"offered-rate"}})),
                StartsWith("GET /mine "));
}

TEST_F(Traffics, MistakesAreNamedWithTheirRemedy) {
    workspace.write("rows.csv", "id,name\n1,a\n");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"variables.item = [1]\nrequest.path = '/{itme}'", "Did you mean \"item\"?"},
        {"variables.row.file = 'rows.csv'\nrequest.path = '/{row.nam}'", "Did you mean \"row.name\"?"},
        {"requests = [{ capture.id.json = '/id' }, { path = '/{id}' }]", "has not been captured by then"},
        {"requests = [{ capture.id.json = 'id' }]", "must be a JSON pointer"},
        {"requests = [{ name = 'a' }, { name = 'a' }]", "two routes called \"a\""},
        {"requests = [{ weight = 0 }]", "no route with a weight above 0"},
        {"[requests]\npath = '/'", "must be written [[requests]]"},
        {"\nvariables.id.range = [9, 1]", ":2: variables.id.range ends before it starts"},
        {"variables.id = { range = [1, 2], list = [1] }", "exactly one of range, list and file"},
        {"variables.id.list = []", "has no values"}};
    for (const auto& each : cases)
        EXPECT_THAT(refusal_of([&] { scenario(each.first); }), HasSubstr(each.second));
}

TEST_F(Traffics, AColumnIsFoundHoweverItsNameIsSpelled) {
    workspace.write("rows.csv", "ID,Unit Price,a,A\n7,2.50,1,2\n");
    EXPECT_THAT(example_of(scenario("variables.row.file = 'rows.csv'\n"
                                    "request.path = '/{row.id}/{row.unit_price}/{row.A}'")),
                StartsWith("GET /7/2.50/2 "));
}

TEST_F(Traffics, ADecimalCommaIsNotSentAsAStringInPlaceOfANumber) {
    workspace.write("rows.csv", "id;cost\n1;4\n2;4,75\n");
    const std::string start = "variables.row.file = 'rows.csv'\nrequest.body = ";
    EXPECT_THAT(refusal_of([&] { scenario(start + R"('{"cost": {row.cost}}')"); }),
                ::testing::AllOf(HasSubstr("rows.csv has decimal commas"), HasSubstr("row 2")));
    EXPECT_EQ(refusal_of([&] { scenario(start + R"('{"id": {row.id}, "cost": "{row.cost}"}')"); }), "");
    workspace.write("rows.csv", "id,cost\n1,4\n2,5\nTotal,9\n");
    EXPECT_THAT(refusal_of([&] { scenario(start + R"('{"id": {row.id}}')"); }),
                HasSubstr("among its numbers, as in row 3"));
}

TEST_F(Traffics, AFilesValuesAndAHeadersCredentialsAreNotQuoted) {
    workspace.write("people.csv", "mail,pin\nann.lee@post.test,41\n");
    const auto people = scenario(R"(variables = { who.file = "people.csv", page = [3] }
        request.path = "/{who.mail}/{who.pin}/{page}"
        [request.headers]
        Authorization = "Basic YW5uOm9wZW5zZXNhbWU="
        Cookie = "a=1; sid=crumbs-of-it"
        X-Region = "eu-west-1")");
    EXPECT_EQ((loadgen::User{people, 0}.describe({})), "GET /***/***/3, with row 1 of people.csv");
    EXPECT_EQ(
        secrets.quote("ann.lee@post.test ann.lee%40post.test ann.lee@p... opensesame crumbs-of-it eu-west-1"),
        "*** *** ***... *** *** eu-west-1");
    // Replies are compared after this, and may differ in nothing else.
    EXPECT_EQ(secrets.redact("ann.lee@post.test"), "ann.lee@post.test");
}

TEST(Urls, OnlyThoseOfTheLoopbackAreTaken) {
    const Url url = parse_url("WSS://[::1]:8443?f[a]=1#top");
    EXPECT_EQ(url.scheme + " " + url.endpoint.address + " " + url.authority + " " + url.path,
              "wss ::1 [::1]:8443 /?f[a]=1");
    EXPECT_EQ(url.endpoint.port, 8443);
    EXPECT_EQ(parse_url("LocalHost:81/a").endpoint.authority(), "127.0.0.1:81");
    for (const char* bad : {"http://127.0.0.1@a.test/", "http://127.0.0.1.a.test/", "http://ann:x@localhost/",
                            "ftp://localhost/", "localhost:http", "localhost:70000", ""})
        EXPECT_THROW(parse_url(bad), BadValue) << bad;
}

TEST(Csv, ATitleIsPassedOverOrNamed) {
    for (const char* text :
         {"Stock,\nid,n\n1,2\n", "Stock, in March;\n;\nid;n\n1;2\n", "Stock\nof March\n\nid\tn\n1\t2\n"}) {
        const DataTable table = parse_csv(text, "x.csv");
        EXPECT_THAT(table.columns, ElementsAre("id", "n")) << text;
        EXPECT_THAT(table.cells, ElementsAre("1", "2"));
    }
    EXPECT_THAT(refusal_of([] { parse_csv("Stock\nid,n\n1,2\n", "x.csv"); }),
                HasSubstr("is a title, remove that"));
}

TEST(Csv, ASpreadsheetsFileIsReadAsACleanOne) {
    const Workspace workspace;
    for (const char* text : {"id,name\n1,\"a, \"\"b\"\"\"\n2,c\n",
                             "\xEF\xBB\xBFid;name;\r\n1;\"a, \"\"b\"\"\";\r\n2;c;\r\n;;\r\n",
                             "sep=,\nid, name\n\n1, \"a, \"\"b\"\"\"\n2, c"}) {
        workspace.write("rows.csv", text);
        const DataTable table = read_data_file(workspace.path() / "rows.csv");
        EXPECT_THAT(table.columns, ElementsAre("id", "name"));
        EXPECT_THAT(table.cells, ElementsAre("1", "a, \"b\"", "2", "c"));
    }
    EXPECT_THAT(refusal_of([] { parse_csv("a,b\n1,2\n3\n", "x.csv"); }),
                StartsWith("x.csv:3: this row has 1"));
    EXPECT_THAT(refusal_of([] { parse_csv("a,b\n1,\"2\n", "x.csv"); }), StartsWith("x.csv:2: a quote"));
}

RC_GTEST_PROP(Csv, QuotedCellsComeBackAsTheyWere, ()) {
    const auto cell =
        rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a,;\" \n\t"})));
    const auto cells = *rc::gen::container<std::vector<std::string>>(6, cell);
    std::string text = "x,y\n";
    for (std::size_t at = 0; at < cells.size(); ++at)
        text += "\"" + replace_all(cells[at], "\"", "\"\"") + (at % 2 == 0 ? "\"," : "\"\n");
    RC_ASSERT(parse_csv(text, "x.csv").cells == cells);
}

}  // namespace
}  // namespace layerbench::testing
