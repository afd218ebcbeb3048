// curl commands and the scripts around them.

#include <rapidcheck/gtest.h>

#include "harness/import/curl_options.hpp"
#include "harness/import/shell_words.hpp"
#include "harness/model/multipart.hpp"
#include "tests/support/imports.hpp"

namespace layerbench::testing {
namespace {

using ::testing::ElementsAre;

TEST_F(Imports, NoValueOfAnOptionOfTheInstalledCurlIsTakenForAUrl) {
    const std::string help = workspace.shell("curl --help all").out;
    int options = 0;
    for (const std::string_view line : split(help, "\n")) {
        const std::vector<std::string_view> words = split(line, " ,");
        const auto name =
            std::ranges::find_if(words, [](std::string_view word) { return word.starts_with("--"); });
        if (name == words.end() || *name == "--url" || *name == "--help") continue;
        const bool has_value = name[1].starts_with('<') || name[1].starts_with('[');
        for (auto option = words.begin(); option <= name; ++option) {
            try {
                const auto read = curl_options(std::vector<std::string>{std::string{*option}, "a.example"});
                EXPECT_EQ(read.back().name == "url", !has_value) << line;
                ++options;
            } catch (const Unreplayable&) {  // One of a later curl is left out, and so invents nothing.
            }
        }
    }
    EXPECT_GT(options, 280);
}

TEST_F(Imports, CurlsOptionsGiveTheRequestsThatCurlSends) {
    EXPECT_THAT(routes_in("curl --url-query 'at=10:30' --url-query +raw=a%2Fb 'localhost/a?x=1#top'\n"
                          "curl --netrc-file my.netrc --etag-save last.etag -sSo out.json localhost/x/../b\n"
                          "curl --request=PATCH --header='X-A: 1' --data='{\"n\": 2}' localhost/c\n"
                          "curl -I localhost/d --next -d n=1 localhost/e -: -G -d n=2 localhost/f\n"
                          "curl --brand-new a.example localhost/g\ncurl -K my.conf\ncurl --version"),
                ElementsAre("GET /a?x=1&at=10%3A30&raw=a%2Fb", "GET /b", "PATCH /c {\"n\": 2}", "HEAD /d",
                            "POST /e n=1", "GET /f?n=2"));
    EXPECT_EQ(header("x-a", 2), "1");
    EXPECT_THAT(summary, ::testing::AllOf(HasSubstr("with --brand-new, an option that is not known here"),
                                          HasSubstr("with --config"), HasSubstr("netrc file was not read")));
}

TEST_F(Imports, CurlsBracketsAreEscapesRangesOrText) {
    EXPECT_THAT(routes_in(R"(curl 'localhost/a?f\[size\]=L&g=\{n\}')"),
                ElementsAre("GET /a?f[size]=L&g=%7Bn%7D"));
    EXPECT_THAT(routes_in("curl -g 'localhost/a?f[1-2]={x,y}'"), ElementsAre("GET /a?f[1-2]=%7Bx,y%7D"));
    EXPECT_THAT(expanded_urls("h/{a,b}/[08-10:2]?f[size]={id}"),
                ElementsAre("h/a/08?f[size]={id}", "h/a/10?f[size]={id}", "h/b/08?f[size]={id}",
                            "h/b/10?f[size]={id}"));
    EXPECT_THAT(imported("curl 'localhost/items/[1-50]'").profile, HasSubstr("range = [1, 50]"));
}

TEST_F(Imports, CurlsBodyMayComeFromItsStandardInput) {
    workspace.write("order.json", "{\"n\": 7}\n");
    for (const char* script : {"curl localhost/a --data-binary @- <<'END' >out.txt 2>&1\n{\"n\": 7}\nEND\n",
                               "N=7\ncat <<-END | curl localhost/a --json @-\n\t{\"n\": $N}\n\tEND",
                               "curl localhost/a --data-binary @- <<< '{\"n\": 7}'",
                               "curl --data-binary @- localhost/a < order.json",
                               "echo '{\"n\": 7}' | curl localhost/a --json @- | jq .",
                               "cat order.json | curl -X POST -T - localhost/a"})
        EXPECT_THAT(routes_in(script), ElementsAre("POST /a {\"n\": 7}\n")) << script;
    EXPECT_THAT(
        routes_in("jq -n . | curl localhost/a -d @-\ncurl localhost/b -d @absent.json\ncurl localhost/c"),
        ElementsAre("GET /c"));
    EXPECT_THAT(summary, ::testing::AllOf(HasSubstr("comes from another command"),
                                          HasSubstr("absent.json cannot be read")));
}

TEST_F(Imports, CurlsFormIsBuilt) {
    workspace.write("note.txt", "Brew it hot");
    imported(
        "curl localhost/a -F n=7 -F 'text=\"a; b\";type=text/x-note' -F doc=@note.txt --form-string "
        "at=@home");
    EXPECT_EQ(header("content-type"), "multipart/form-data; boundary=" + std::string{usual_boundary});
    const RequestSpec request = traffic().routes[0].request;
    EXPECT_EQ(request.method, "POST");
    EXPECT_EQ(
        replace_all(replace_all(request.body, usual_boundary, "B"), "Content-Disposition: form-data; ", ""),
        "--B\r\nname=\"n\"\r\n\r\n7\r\n"
        "--B\r\nname=\"text\"\r\nContent-Type: text/x-note\r\n\r\na; b\r\n"
        "--B\r\nname=\"doc\"; filename=\"note.txt\"\r\nContent-Type: text/plain\r\n\r\nBrew it hot\r\n"
        "--B\r\nname=\"at\"\r\n\r\n@home\r\n--B--\r\n");
}

TEST_F(Imports, AScriptsVariablesAreFilledInButForItsSecrets) {
    EXPECT_THAT(
        routes_in(
            "#!/bin/sh\nexport API=\"${SITE:-https://shop.example}/v2\"\nOPTIONS='-s -X PUT'\n"
            "API_KEY=opensesame\nID=$(curl -s \"$API/new\" | jq -r .id)\n"
            "curl $OPTIONS \"$API/a/$ID\" -H \"X-Mine: $API_KEY\" -d \"at=$(date +%s)\"\ncurl \"$URL\"\n"),
        ElementsAre("PUT /v2/a/${ID} at=${OUTPUT_2}", "GET /v2/new"));
    EXPECT_EQ(header("x-mine"), "${API_KEY}");
    EXPECT_THAT(summary, HasSubstr("whose whole URL is in a variable"));
}

TEST(ShellWords, BrowsersEscapesGiveUtf8) {
    EXPECT_THAT(shell_commands(R"(curl $'\u00e9\ud83c\udf75\041\n')").at(0).words,
                ElementsAre("curl", "é🍵!\n"));
}

RC_GTEST_PROP(ShellWords, AQuotedWordComesBackAsItWas, ()) {
    const auto word =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"a '\"\\$#;|&<>()`\n"}));
    RC_ASSERT(shell_commands("curl " + shell_quote(word)).at(0).words ==
              (std::vector<std::string>{"curl", word}));
}

}  // namespace
}  // namespace layerbench::testing
