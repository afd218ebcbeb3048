// What an import hides, and what it leaves.

#include <rapidcheck/gtest.h>

#include <random>

#include "harness/model/base64.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/hiding.hpp"
#include "harness/model/wire.hpp"
#include "loadgen/user.hpp"
#include "tests/support/imports.hpp"

namespace layerbench::testing {
namespace {

using ::testing::ElementsAre;

std::string by_its_name(const std::string& name, std::string_view /*secret*/) {
    return "${" + name + "}";
}

using Changes = std::vector<std::pair<std::string, std::string>>;

TEST(ImportedSecrets, InAPathAreReplacedAndTheRestStays) {
    for (const auto& [path, hidden] : Changes{
             {"/maps?key=a1b2-c3d4&sort_key=price&zip_code=90210",
              "/maps?key=${KEY}&sort_key=price&zip_code=90210"},
             {"/back?code=4/0Adeu5BW&state=cart", "/back?code=${CODE}&state=cart"},
             {"/in?to=%2Fa%3Fid_token%3Dabc%26page%3D2", "/in?to=%2Fa%3Fid_token%3D${ID_TOKEN}%26page%3D2"},
             {"/in?to=%252Fa%253Fpwd%253Dabc", "/in?to=%252Fa%253Fpwd%253D${PASSWORD}"},
             {"/f/3?until=1800000000&hmac=abc", "/f/3?until=1800000000&hmac=${HMAC}"},
             {"/find?q=ann+lee@post.example", "/find?q=${EMAIL}"},
             {"/users/ann%40post.example/orders", "/users/${EMAIL}/orders"},
             {"/reset/MQ/c3x9kq-0a1b2c3d4e5f/", "/reset/MQ/${RESET_TOKEN}/"},
             {"/invite/0b0e7c5e-3f0a-4c1d-9d51-7a2b4c6d8e0f", "/invite/${INVITE_TOKEN}"},
             {"/a?k=Zx8fQ2mLp9RtY4vB7nW1cK6s", "/a?k=${K_TOKEN}"},
             {"/in?to=%2Fa%3Fpwd%3Dabc%26off%3D5%", "/in?to=%2Fa%3Fpwd%3D${PASSWORD}%26off%3D5%25"},
             {"/a?field=password&value=abc", "/a?field=password&value=${PASSWORD}"}})
        EXPECT_EQ(path_without_secrets(path, by_its_name), hidden);
}

TEST(ImportedSecrets, InABodyAreReplacedAndItsLayoutStays) {
    for (
        const auto& [body, hidden] : Changes{
            {R"({"n": "5555 5555 5555 4444", "cvv2": 123, "sum": 9900})",
             R"({"n": "${CARD_NUMBER}", "cvv2": ${CVV2}, "sum": 9900})"},
            {R"({"to": "DE89370400440532013000", "note": "Ask ann@post.example."})",
             R"({"to": "${IBAN}", "note": "Ask ${EMAIL}."})"},
            {R"({"query": "mutation { in(user: \"ann\", password: \"a b\") { token } }"})",
             R"({"query": "mutation { in(user: \"ann\", password: \"${PASSWORD}\") { token } }"})"},
            {R"({"dsn": "mysql://app:p/w#1@db.example/app"})",
             R"({"dsn": "mysql://app:${URL_PASSWORD}@db.example/app"})"},
            {R"({"dsn": "Server=db;Password=a(b;Port=1"})",
             R"({"dsn": "Server=db;Password=${PASSWORD};Port=1"})"},
            {R"([{"value": "abc", "key": "client_secret"}, {"key": "size", "value": "L"}])",
             R"([{"value": "${CLIENT_SECRET}", "key": "client_secret"}, {"key": "size", "value": "L"}])"},
            {R"({"headers": [["X-Api-Key", "abc"], ["Accept", "*/*"]]})",
             R"({"headers": [["X-Api-Key", "${X_API_KEY}"], ["Accept", "*/*"]]})"},
            {"json=%7B%22pin%22%3A%229911%22%7D&n=1", "json=%7B%22pin%22%3A%22${PIN}%22%7D&n=1"},
            {"blob=" + base64_encoded(R"({"password": "abc"})"), "blob=${BLOB_TOKEN}"},
            {R"(<in token="abc"><w:Password>a&amp;b</w:Password><p name="secret"><![CDATA[c]]></p><n>7</n></in>)",
             R"(<in token="${TOKEN}"><w:Password>${PASSWORD}</w:Password><p name="secret"><![CDATA[${SECRET}]]></p><n>7</n></in>)"},
            {R"({"password": "{Tr0ub4dor}", "token": "{token}"})",
             R"({"password": "${PASSWORD}", "token": "{token}"})"},
            {"user: ann\npassword: a b\n", "user: ann\npassword: ${PASSWORD}\n"},
            {"--b\r\nContent-Disposition: form-data; name=\"otp\"\r\n\r\n123456\r\n--b--\r\n",
             "--b\r\nContent-Disposition: form-data; name=\"otp\"\r\n\r\n${OTP}\r\n--b--\r\n"}})
        EXPECT_EQ(body_without_secrets(body, by_its_name), hidden);
}

TEST(ImportedSecrets, HarmlessValuesStay) {
    for (const char* path :
         {"/items/0b0e7c5e-3f0a-4c1d-9d51-7a2b4c6d8e0f", "/commits/da39a3ee5e6b4b0d3255bfef95601890afd80709",
          "/img/logo@2x.png", "/npm/vue@3.4.1/dist/vue.min.js", "/login/oauth2/callback",
          "/auth/users/1234567", "/password-reset/choose-new-password",
          "/get?key=user:1234&code=404&country_code=DE&auth=1",
          "/list?page_token=CgVoZWxsbxIFd29ybGQ9&order_id=4000000000000002&since=1772532000000",
          "/app.js?v=9e107d9d372bb6826bd81d3542a419d6",
          "/a?op=getUserProfileByIdV2&title=Summer-Sale-2026-Shoes"})
        EXPECT_EQ(path_without_secrets(path, by_its_name), path);
    for (
        const char* body :
        {R"({"token_type": "bearer", "max_tokens": 256, "remember_password": true, "fields": ["password", "email"]})",
         R"json({"query": "mutation($password: String!) { in(password: $password) { token: id } }"})json",
         R"({"ids": ["Zx8fQ2mLp9RtY4vB7nW1"], "url": "https://cdn.example:8443/u/a@2x.png", "text": "It's 10:30"})"})
        EXPECT_EQ(body_without_secrets(body, by_its_name), body);
}

TEST(ImportedSecrets, RandomKeysAreFoundUnderAnyName) {
    std::mt19937 random{1};
    int missed = 0;
    for (int trial = 0; trial < 500; ++trial) {
        std::string bytes(24, '\0');
        for (char& byte : bytes) byte = static_cast<char>(random());
        missed += secret_name("thing", base64_encoded(bytes)) ? 0 : 1;
    }
    EXPECT_LE(missed, 15);
    EXPECT_EQ(secret_name("thing", "9e107d9d372bb6826bd81d3542a419d6"), "THING_TOKEN");
    EXPECT_EQ(secret_name("id", "sk_test_" + std::string(16, '1')), "API_KEY");
}

RC_GTEST_PROP(ImportedSecrets, APasswordIsFoundThroughAnyNestOfEncodings, ()) {
    std::string text = "password=opensesame";
    for (const int layer : *rc::gen::container<std::vector<int>>(3, rc::gen::inRange(0, 4))) {
        if (layer == 0) text = "a=1&b=" + encoded(text, loadgen::Encoding::url_part);
        if (layer == 1) text = R"({"a": [1, ")" + encoded(text, loadgen::Encoding::json_string) + "\"]}";
        if (layer == 2) text = "<a>" + encoded(text, loadgen::Encoding::xml) + "</a>";
        if (layer == 3) text = "https://shop.example/a?b=" + encoded(text, loadgen::Encoding::url_part);
    }
    RC_ASSERT(body_without_secrets(text, by_its_name) == replace_all(text, "opensesame", "${PASSWORD}"));
}

RC_GTEST_PROP(ImportedSecrets, ATextWithNoneIsUnchanged, ()) {
    const std::vector<std::string> scraps{"{", "}",    "[",     "]",         "(",         "\"", "'",  "\\",
                                          ":", "=",    "&",     "%",         "%22",       "<",  ">",  "/",
                                          "?", "#",    "a://",  "${A}",      "$${",       " ",  "\n", "--",
                                          "b", "name", "value", "form-data", "<![CDATA[", "."};
    std::string text;
    for (const std::string& scrap : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(scraps)))
        text += scrap;
    RC_ASSERT(body_without_secrets(text, by_its_name) == text);
    RC_ASSERT(path_without_secrets("/" + text, by_its_name) == "/" + text);
}

TEST(ImportedSecrets, AFirstWordThatIsNoSchemeIsHiddenToo) {
    EXPECT_EQ(header_without_secrets({"Authorization", "k3y-77d0aa41 v2"}, by_its_name), "${AUTHORIZATION}");
    EXPECT_EQ(header_without_secrets({"Authorization", "Api-Key abc"}, by_its_name), "Api-Key ${TOKEN}");
}

TEST_F(Imports, ValuesThatDifferInARequestGetVariablesThatDiffer) {
    EXPECT_THAT(routes_in(logged("GET /pay?from=a@post.example&to=b@post.example&cc=a@post.example")),
                ElementsAre("GET /pay?from=${EMAIL}&to=${EMAIL_2}&cc=${EMAIL}"));
}

TEST_F(Imports, APathInAVariableIsNotTakenForTheRoot) {
    EXPECT_THAT(routes_in("curl \"http://localhost:8080$p\"\ncurl \"http://localhost:$PORT/a\"\n"),
                ElementsAre("GET /a"));
    EXPECT_THAT(summary, HasSubstr("whose path starts in a variable"));
}

TEST_F(Imports, ALogsTokensAndAddressesAreNotListedAndItsRoutesStay) {
    std::string log;
    for (const char* tail : {"1", "2"}) {
        log += logged(fmt::format("GET /account/verify/77d0aa41c6b7d09e3f18c4a6d2f0e1a{}", tail)) +
               logged(fmt::format("GET /leave?who=reader{}%40post.example", tail));
    }
    EXPECT_THAT(routes_in(log),
                ElementsAre("GET /account/verify/${VERIFY_TOKEN}", "GET /leave?who=${EMAIL}"));
    EXPECT_THAT(workspace.read(project_file), Not(HasSubstr("[variables]")));
    EXPECT_THAT(summary, ::testing::AllOf(HasSubstr("Export EMAIL, VERIFY_TOKEN"), HasSubstr("is copied")));
}

TEST_F(Imports, ABodyWithASecretDoesNotCostTheOthersTheirPlace) {
    EXPECT_THAT(routes_in("curl localhost/a -d n=1\ncurl localhost/a -d n=2\ncurl localhost/a -d pin=9911"),
                ElementsAre("POST /a {body}", "POST /a pin=${PIN}"));
}

TEST_F(Imports, HeadersAreJudgedByNameAndByValue) {
    imported(
        "curl localhost -H 'X-Store-Key: opensesame' -H 'X-Signature-256: sha256=abc' -H 'X-Region: "
        "eu-west-1' "
        "-H 'X-Back: /a?token=abc' -H 'X-Request-Id: 9e107d9d372bb6826bd81d3542a419d6'");
    EXPECT_EQ(header("x-store-key"), "${X_STORE_KEY}");
    EXPECT_EQ(header("x-signature-256"), "${X_SIGNATURE_256}");
    EXPECT_EQ(header("x-back"), "/a?token=${TOKEN}");
    EXPECT_EQ(header("x-region"), "eu-west-1");
    EXPECT_EQ(header("x-request-id"), "9e107d9d372bb6826bd81d3542a419d6");
}

TEST_F(Imports, BasicCredentialsAreSentInBase64AndDigestIsLeftOut) {
    EXPECT_THAT(
        routes_in("curl -u ann:opensesame localhost/a\ncurl --digest -u ann:x localhost/b\n"
                  "curl -u ann:x --ntlm localhost/c\ncurl localhost/d -H 'Authorization: Digest nonce=1'"),
        ElementsAre("GET /a"));
    EXPECT_THAT(summary,
                ::testing::AllOf(HasSubstr("2 requests with digest authentication, which cannot be replayed"),
                                 HasSubstr("1 request with NTLM"), HasSubstr("as user:password")));
    for (const char* value : {"ann:opensesame", "YW5uOm9wZW5zZXNhbWU="}) {
        ::setenv("BASIC_AUTH", value, 1);
        Secrets secrets;
        EXPECT_THAT(example_of(to_wire(traffic(), secrets)),
                    HasSubstr("Authorization: Basic YW5uOm9wZW5zZXNhbWU=\r\n"));
        EXPECT_THAT(secrets.redact("got YW5uOm9wZW5zZXNhbWU="), Not(HasSubstr("m9wZW5z")));
    }
}

}  // namespace
}  // namespace layerbench::testing
