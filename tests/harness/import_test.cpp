#include <rapidcheck/gtest.h>

#include "harness/import/readers.hpp"
#include "tests/support/imports.hpp"

namespace layerbench::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;

TEST_F(Imports, ALogBecomesRoutesWithWeightsAndSaysWhatItLeftOut) {
    std::string log;
    for (int id = 1; id <= 30; ++id) log += logged(fmt::format("GET /items/{}", id));
    log += logged("GET /health") + logged("GET /health") + logged("POST /orders") + logged("GET /.env", 404);
    const Imported made = imported(log + "::1 - - [10/Oct/2025:13:55:36 +0000] \"GET /it");
    EXPECT_EQ(made.profile, R"(# Imported: 32 requests on 2 routes.
format = 1

[variables]
item_id = { range = [1, 30] }

[[requests]]
path = "/items/{item_id}"
weight = 30

[[requests]]
path = "/health"
weight = 2
)");
    EXPECT_THAT(made.summary,
                AllOf(HasSubstr("1 request with POST, since a log holds no bodies (first on line 33)"),
                      HasSubstr("status of 400 or above"), HasSubstr("cut short")));
    EXPECT_EQ(imported("\xEF\xBB\xBF" + replace_all(log, "\n", "\r\n\r\n")).profile, made.profile);
}

TEST_F(Imports, IdsWithGapsAreListedAndNamesAreGroupedOnceThereAreMany) {
    std::string urls = "https://shop.example/items/10\nhttps://shop.example/items/9000\n";
    for (char letter = 'a'; letter <= 'z'; ++letter) urls += fmt::format("/users/{0}{0}\n", letter);
    const Imported made = imported(urls);
    EXPECT_THAT(made.profile,
                AllOf(HasSubstr("item_id = { list = [10, 9000] }"),
                      HasSubstr("path = \"/users/{user}\"\nweight = 26"), Not(HasSubstr("example"))));
    EXPECT_THAT(made.summary, HasSubstr("not to shop.example"));
}

TEST_F(Imports, EveryFormatOfOneRequestGivesOneProfileWithNoSecretAndNoHost) {
    workspace.write("body.json", R"({"item": 7, "password": "hunter2"})");
    const std::vector<std::string> files{
        R"(curl 'https://shop.example/orders?api_key=hunter2' -H 'Authorization: Bearer hunter2' \
             -H 'Content-Type: application/json' -b 'id=hunter2' --data-raw '{"item": 7, "password": "hunter2"}')",
        "curl ^\"https://shop.example/orders?api_key=hunter2^\" ^\r\n -H ^\"Authorization: Bearer hunter2^\" "
        "^\r\n"
        " -H ^\"Content-Type: application/json^\" -b ^\"id=hunter2^\" --data-binary @body.json",
        "POST http://shop.example/orders?api_key=hunter2\nAuthorization: Bearer hunter2\n"
        "Content-Type: application/json\nCookie: id=hunter2\nContent-Length: 3\n@body.json\n",
        R"({"log": {"entries": [{"request": {"method": "POST", "url": "https://shop.example/orders?api_key=hunter2",
              "headers": [{"name": ":authority", "value": "shop.example"},
                          {"name": "Authorization", "value": "Bearer hunter2"},
                          {"name": "Content-Type", "value": "application/json"}, {"name": "Cookie", "value": "id=hunter2"}],
              "postData": {"text": "{\"item\": 7, \"password\": \"hunter2\"}"}}, "response": {"status": 201}},
            {"request": {"method": "GET", "url": "https://fonts.test/a.woff"}, "response": {"status": 200}}]}})"};
    const std::string profile = imported(files[0]).profile;
    EXPECT_THAT(profile, AllOf(HasSubstr("/orders?api_key=${API_KEY}"), HasSubstr("Bearer ${TOKEN}"),
                               HasSubstr("${COOKIE}"), HasSubstr("${PASSWORD}"), Not(HasSubstr("hunter2")),
                               Not(HasSubstr("example"))));
    for (const std::string& file : files) EXPECT_EQ(imported(file).profile, profile) << file;
}

TEST_F(Imports, AHotValueKeepsItsShare) {
    std::string urls;
    for (int i = 0; i < 10'000; ++i) urls += fmt::format("/items/{}\n", i % 10 == 0 ? i / 10 % 100 + 1 : 77);
    const std::string profile = imported(urls).profile;
    const auto values = split(profile, " ,\n[]");
    EXPECT_NEAR(static_cast<double>(std::ranges::count(values, "77")), 180, 15) << profile;
    EXPECT_THAT(imported("/?q=a\n/?q=b\n/?q=a\n").profile, HasSubstr(R"(["a", "a", "b"])"));
}

TEST_F(Imports, ManyEndpointsUnderOnePrefixStayApart) {
    std::string urls;
    for (char letter = 'a'; letter <= 'v'; ++letter) {
        for (int i = 0; i < 20; ++i) urls += fmt::format("GET /api/{0}{0} HTTP/1.1\n", letter);
    }
    EXPECT_THAT(imported(urls).profile, AllOf(HasSubstr("on 22 routes"), HasSubstr("\"/api/vv\"")));
}

TEST_F(Imports, ASecretIsFoundWhereverItStands) {
    for (const std::string arguments :
         {"localhost -d 'user%5Bpassword%5D=4711'", "localhost -d 'user=ann&password=a 4711'",
          R"(localhost -d '{"password_confirmation": "4711"}')", R"(localhost -d '{"password": 4711}')",
          R"(localhost -d '{"token": ["4711"], "credentials": {"key": "4711"}}')",
          "'localhost/b;jsessionid=4711'", "localhost/reset/eyJ4711.b.c",
          "localhost -d '<a><password>4711</password></a>'", "localhost -H \"Cookie: sid=4711; lang=$LANG\""})
        EXPECT_THAT(imported("A=1 B=2 /usr/bin/curl " + arguments, "curl").profile, Not(HasSubstr("4711")));
    EXPECT_THAT(imported(R"(curl localhost -d '{"token": {"a": "x"}, "ids": [4711, "y"]}')").profile,
                HasSubstr(R"({"token": {"a": "${TOKEN}"}, "ids": [4711, "y"]})"));
}

TEST_F(Imports, ALogIsReadAsOneHoweverItLabelsItsValues) {
    const char* in_two_lines =
        R"({"msg": "begun", "time": 1, "req": {"method": "METHOD", "url": "URL"}})"
        "\n"
        R"({"msg": "done", "req": {"method": "METHOD", "url": "URL"}, "res": {"statusCode": CODE}})";
    for (const char* layout :
         {"host:10.0.0.1\ttime:[10/Oct/2025:13:55:36 +0000]\treq:METHOD URL HTTP/1.1\tstatus:CODE",
          "time:1\tmethod:METHOD\turi:URL\tstatus:CODE\tua:curl 8",
          R"({"time": "2025-10-10T13:55:36Z", "method": "METHOD", "url": "URL", "status": CODE})",
          in_two_lines,
          R"({"log": "::1 - - [10/Oct/2025:13:55:36 +0000] \"METHOD URL HTTP/1.1\" CODE 5\n"})"}) {
        std::string log;
        for (const char* request : {"GET /books/4 200", "GET /books/5 200", "GET /find?q=a 200",
                                    "POST /loans 201", "GET /gone 404", "DELETE /books/5 204"}) {
            const auto words = split(request, " ");
            log += replace_all(replace_all(replace_all(layout, "METHOD", words[0]), "URL", words[1]), "CODE",
                               words[2]) +
                   "\n";
        }
        EXPECT_THAT(routes_in(log), ElementsAre("GET /books/{book_id}", "GET /find?q=a")) << layout;
        EXPECT_EQ(traffic().routes[0].weight, 2);
        EXPECT_THAT(summary, AllOf(HasSubstr("Read as access-log"), HasSubstr("1 request with POST"),
                                   HasSubstr("1 request with DELETE"), HasSubstr("400 or above")));
    }
    EXPECT_THAT(routes_in("{\"ms\": NaN}\n"
                          R"({"method": "get", "path": "/a", "query": "b=1", "status": "200"})"),
                ElementsAre("GET /a?b=1"));
    EXPECT_THAT(routes_in(R"({"method": "POST", "url": "http://h/a", "body": "aGk="})"),
                ElementsAre("POST /a hi"));
}

TEST_F(Imports, PartOfAFileDoesNotBecomeAllOfItUnsaid) {
    EXPECT_THAT(routes_in(logged("GET /film.webm", 206) + logged("GET /logo.png", 304)),
                ElementsAre("GET /logo.png"));
    EXPECT_THAT(summary,
                AllOf(HasSubstr("1 request that got part of a file (status 206)"), HasSubstr("got 304")));
}

TEST_F(Imports, ALogMayBePacked) {
    workspace.write("log", logged("GET /a"));
    workspace.must("gzip log");
    const std::string packed = workspace.read("log.gz");
    EXPECT_THAT(routes_in(packed), ElementsAre("GET /a"));
    EXPECT_THAT(refusal_of([&] { imported(packed.substr(0, 40)); }), HasSubstr("cut short"));
}

TEST_F(Imports, HeadersThatTellRequestsApartAreKept) {
    routes_in(
        "GET http://10.0.0.8:81/a\nHost: one.test\n\nGET http://10.0.0.8:81/a\nHost: two.test\n\n"
        "GET http://three.test/b\nHost: three.test\nIf-None-Match: 1\n");
    EXPECT_THAT((std::vector{header("host", 0), header("host", 1), header("host", 2)}),
                ElementsAre("one.test", "two.test", ""));
    EXPECT_THAT(summary, AllOf(HasSubstr("not to 10.0.0.8:81"), HasSubstr("recording: if-none-match")));
    EXPECT_THAT(
        imported("GET /a\nX-Shop: north\nGET /a\nx-shop: south\nGET /a\n").profile,
        AllOf(HasSubstr(R"(header_x_shop = { list = ["north", "south"] })"), HasSubstr("on 2 routes")));
    EXPECT_EQ(header("x-shop"), "{header_x_shop}");
}

TEST_F(Imports, AGapInAWrittenUrlNeedsValues) {
    for (const char* text : {"https://a.test/shelves/{SHELF}/books", "{{site}}/shelves/{{SHELF}}/books",
                             "GET /shelves/:SHELF/books", "curl a.test/shelves/<SHELF>/books"}) {
        EXPECT_THAT(routes_in(text), ElementsAre("GET /shelves/{SHELF}/books"));
        EXPECT_THAT(summary, HasSubstr("{SHELF} needs values"));
    }
    EXPECT_THAT(routes_in("${SITE}:${PORT}/shelves/${SHELF}"), ElementsAre("GET /shelves/${SHELF}"));
    EXPECT_THAT(routes_in(logged("GET /shelves/{SHELF}")), ElementsAre("GET /shelves/%7BSHELF%7D"));
}

TEST_F(Imports, WhatIsNotOfItsFormatIsRefusedByItsLine) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"/a\n/b\nsome words\n", "input:3: this is not a URL"},
        {"10.0.0.1\tGET\t/a\n", "input:1: this is not a URL"},
        {"index.html\n", "input:1: this is not a URL"},
        {"/a\n/b 120\n", "input:2: this path has a space"},
        {"{\"log\": {\n\"entries\": [\n}", "input:3:"},
        {"curl localhost/a\ncurl 'localhost/b", "input:2: a quote"},
        {"GET http://localhost/a\n@absent.json\n", "input:2:"},
        {logged("POST /orders"), "has no request that can be sent again"}};
    for (const auto& each : cases)
        EXPECT_THAT(refusal_of([&] { imported(each.first); }), HasSubstr(each.second));
}

RC_GTEST_FIXTURE_PROP(Imports, AnyTextGivesAProfileOrAnError, ()) {
    const std::vector<std::string> scraps{
        "curl ", "GET ", "http://h", "/a", "/7", "?q=", "&",           "{x}",
        "${",    "${A}", "}",        "'",  "\"", "\\",  " -H ",        "A: b",
        " -d ",  "\n",   " ",        "%",  "é",  "#",   "[t] \"GET /", " HTTP/1.1\" 200 1\n",
        "$(",    ")",    "`",        "<<", "<",  ">",   "|",           " -F ",
        "@-",    "A=",   "[1-2]",    "\t", ":",  "{"};
    std::string text;
    for (const std::string& scrap :
         *rc::gen::resize(20, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(scraps))))
        text += scrap;
    for (const ImportFormat& format : import_formats()) {
        for (const char* start : {"", "/", "curl localhost/"})
            refusal_of([&] { imported(start + text, format.name); });
    }
    RC_ASSERT(!HasFailure());
}

}  // namespace
}  // namespace layerbench::testing
