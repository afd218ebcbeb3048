// What browsers and proxies leave out of a HAR file, or put in it.

#include "tests/support/imports.hpp"

namespace layerbench::testing {
namespace {

using ::testing::ElementsAre;

std::string har_of(const std::vector<std::string>& entries) {
    std::string text;
    for (const std::string& entry : entries) text += (text.empty() ? "" : ",\n") + entry;
    return "{\"log\": {\"entries\": [\n" + text + "\n]}}";
}

/// `more` and `more_of_reply` are further members, each after a comma.
std::string har_get(const std::string& url, int status = 200, const std::string& more = "",
                    const std::string& more_of_reply = "") {
    return fmt::format(R"({{"request": {{"method": "GET", "url": "{}"}},)"
                       R"("response": {{"status": {}, "content": {{"mimeType": "text/html"}}{}}}{}}})",
                       url, status, more_of_reply, more);
}

std::string har_post(const std::string& path, const std::string& type, const std::string& data,
                     int length = 0) {
    return fmt::format(
        R"({{"request": {{"method": "POST", "url": "http://a.test{}", "headers": [{}], "postData": {{"mimeType": "{}", {}}}}}}})",
        path, length == 0 ? "" : fmt::format(R"({{"name": "Content-Length", "value": "{}"}})", length), type,
        data);
}

TEST_F(Imports, AHarFilesBodiesAreRebuiltOrTheirLackIsNamed) {
    const std::string form = "application/x-www-form-urlencoded";
    const std::string parts = "multipart/form-data; boundary=B";
    const auto field = [](const std::string& value) {
        return R"("params": [{"name": "q", "value": ")" + value + "\"}]";
    };
    EXPECT_THAT(
        routes_in(har_of(
            {har_post("/a", parts, field("hot tea")), har_post("/b", form, field("hot%20tea")),
             har_post("/c", form, field("hot tea")), har_post("/d", form, field("1+1"), 7),
             har_post("/e", parts, R"("params": [{"name": "f", "fileName": "a.png"}])"),
             har_post(
                 "/f", parts,
                 R"("text": "--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.png\"\r\n\r\n\r\n--B--\r\n")",
                 90'000),
             har_post("/g", "text/plain", R"("text": "cut sho")", 5000)})),
        ElementsAre("POST /a --B\r\nContent-Disposition: form-data; name=\"q\"\r\n\r\nhot tea\r\n--B--\r\n",
                    "POST /b q=hot%20tea", "POST /c q=hot%20tea", "POST /d q=1%2B1"));
    EXPECT_EQ(header("content-type"), parts);
    EXPECT_THAT(summary, ::testing::AllOf(HasSubstr("2 requests whose upload the file lacks"),
                                          HasSubstr("1 request whose bodies the file lacks")));
}

TEST_F(Imports, WhatNeverLeftTheBrowserIsLeftOut) {
    EXPECT_THAT(
        routes_in(har_of({har_get("http://a.test/", 200, R"(, "_fetchType": "Network Load")"),
                          har_get("http://a.test/a", 200, R"(, "_fetchType": "Memory Cache")"),
                          har_get("http://a.test/b", 200, R"(, "_fetchType": "Disk Cache")"),
                          har_get("http://a.test/c", 200, R"(, "_fromCache": "disk")"),
                          har_get("http://a.test/d", 200, "", R"(, "_fetchedViaServiceWorker": true)")})),
        ElementsAre("GET /"));
    EXPECT_THAT(summary, HasSubstr("4 requests that the browser answered itself"));
}

TEST_F(Imports, TheMainHostIsNeitherALoginNorATracker) {
    std::vector<std::string> entries{
        har_get("https://sso.test/in", 302, "", R"(, "redirectURL": "https://shop.test/")"),
        har_get("https://shop.test/"), har_get("https://shop.test/cart")};
    entries.insert(entries.end(), 5, har_get("https://tracker.test/hit"));
    EXPECT_THAT(routes_in(har_of(entries)), ElementsAre("GET /", "GET /cart"));
    entries.insert(entries.begin(), har_get("https://sso.test/form"));
    EXPECT_THAT(routes_in(har_of(entries)), ElementsAre("GET /", "GET /cart"));
}

TEST_F(Imports, AHarFileWithNoCookiesSaysWhyAndHowToLogIn) {
    EXPECT_THAT(imported(har_of({har_get("http://a.test/me")})).summary,
                ::testing::AllOf(HasSubstr("Chrome's usual export strips"), HasSubstr("[[session]]")));
    EXPECT_THAT(
        imported(har_of({R"({"request": {"method": "GET", "url": "http://a.test/", "cookies": [{}]}})"}))
            .summary,
        Not(HasSubstr("strips")));
}

}  // namespace
}  // namespace layerbench::testing
