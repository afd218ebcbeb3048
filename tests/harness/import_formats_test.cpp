// The logs of proxies, and the files in which people describe requests.

#include "tests/support/imports.hpp"

namespace layerbench::testing {
namespace {

using ::testing::ElementsAre;

class ImportFormats : public Imports {
protected:
    /// It must give the same as Windows saves it.
    std::vector<std::string> routes_as(const std::string& format, const std::string& text) {
        const auto as_windows = routes_in("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n") + "\r\n");
        auto routes = routes_in(text);
        EXPECT_EQ(as_windows, routes);
        EXPECT_THAT(summary, HasSubstr("Read as " + format + ":"));
        return routes;
    }
};

TEST_F(ImportFormats, EachProxysLogGivesWhatSucceeded) {
    for (
        const auto& [heading, line] : std::vector<std::pair<std::string, std::string>>{
            {"",
             R"(May  1 08:00:00 lb haproxy[7]: 10.0.0.9:4000 [01/May/2026:08:00:00.1] in~ app/a 0/0/-1/2/+3 {status} 90 - - ---- 1/1/0/0/0 0/0 {{a.example|curl/8 x}} "GET {path}?{query} HTTP/1.1")"},
            {"",
             R"(h2 2026-05-01T08:00:00.1Z app/lb/1 10.0.0.9:4000 10.0.0.2:80 0.0 0.1 0.0 {status} 200 30 90 "GET https://a.example:443{path}?{query} HTTP/2.0" "curl/8" - - arn "Root=1" "-")"},
            {"",
             R"(2026-05-01T08:00:00.1Z lb 10.0.0.9:4000 10.0.0.2:80 0.0 0.1 0.0 {status} 200 30 90 "GET http://a.example:80{path}?{query} HTTP/1.1" "curl/8" - -)"},
            {"#Software: IIS\n#Fields: date cs-uri-query cs-method cs-uri-stem cs(User-Agent) sc-status\n",
             R"(2026-05-01 {query} GET {path} "a b" {status})"},
            {"",
             R"(web-1  | {{"ts":1.5,"request":{{"method":"GET","uri":"{path}?{query}"}},"status":{status}}})"},
            {"",
             R"({{"log":"{{\"method\":\"GET\",\"uri\":\"{path}?{query}\",\"status\":{status}}}\n","stream":"stdout"}})"},
            {"",
             R"({{"RequestMethod":"GET","RequestPath":"{path}?{query}","DownstreamStatus":{status},"OriginStatus":200}})"}}) {
        std::string log = heading;
        for (const auto& [path, status] : {std::pair{"/books", 200}, {"/lost", 503}})
            log += fmt::format(fmt::runtime(line + "\n"), fmt::arg("path", path), fmt::arg("query", "by=ann"),
                               fmt::arg("status", status));
        EXPECT_THAT(routes_as("access-log", log), ElementsAre("GET /books?by=ann")) << line;
    }
}

TEST_F(ImportFormats, ALogMayBeCompressedInAnyUsualWay) {
    workspace.write("log", logged("GET /books"));
    for (const std::string packer : {"zstd", "xz"}) {
        workspace.must(packer + " <log >packed");
        EXPECT_THAT(routes_in(workspace.read("packed")), ElementsAre("GET /books"));
    }
}

TEST_F(ImportFormats, SiegesListHasVariablesAndBodies) {
    EXPECT_THAT(routes_as("siege",
                          "AT = a.example\nhttp://$(AT)/books\n${AT}/loans POST book=7&days=2\n${AT}/notes "
                          "PUT -T text/plain; a b\n"),
                ElementsAre("GET /books", "POST /loans book=7&days=2", "PUT /notes a b"));
    EXPECT_EQ(header("Content-Type", 2), "text/plain");
}

TEST_F(ImportFormats, AnHttpFileHasVariablesScriptsAndLinesThatGoOn) {
    EXPECT_THAT(routes_as("http", R"(@at = http://{{host}}/v1
@host = a.example
@password = hunter2
# @name list
GET {{at}}/books
    ?by=ann
    &page=2 HTTP/1.1
X-Tenant: {{tenant}}

> {%
    client.log("done");
%}
### Lend one
POST {{at}}/loans
Content-Type: application/json

{"word": "{{password}}",
 "run": {{$randomInt 1 9}}, "shelf": {"row": {"at": 1}}}

###
WEBSOCKET ws://a.example/live
)"),
                ElementsAre("GET /v1/books?by=ann&page=2",
                            "POST /v1/loans {\"word\": \"${PASSWORD}\",\n \"run\": {seq}, \"shelf\": "
                            "{\"row\": {\"at\": 1}}}"));
    EXPECT_EQ(header("X-Tenant"), "${TENANT}");
    EXPECT_THAT(summary, HasSubstr("1 request that are no plain HTTP"));
}

TEST_F(ImportFormats, AnHttpFilesRequestsAreThoseThatItsEditorSends) {
    workspace.write("loan.json", R"({"shelf": "{{shelf}}", "to": "{{user}}"})");
    EXPECT_THAT(
        routes_as("http", R"(@shelf = low
@half = hunter
@clientSecret = {{half}}{{half}}
GET {{baseUrl}}shelves/{{shelf}} HTTP/1.1
    ?by=ann
Authorization: Basic {{name}}:{{password}}
X-Client: {{clientSecret}}

###
@shelf = high
POST {{baseUrl}}loans

<@ ./loan.json
)"),
        ElementsAre("GET /shelves/low?by=ann", R"(POST /loans {"shelf": "high", "to": "${USER_VALUE}"})"));
    EXPECT_EQ(header("Authorization"), "Basic ${BASIC_AUTH}");
    EXPECT_EQ(header("X-Client"), "${CLIENT_SECRET}");
}

TEST_F(ImportFormats, APostmanRequestKeepsItsOwnUserAndBodyAndNoSecret) {
    EXPECT_THAT(routes_as("postman", R"({"info": {"_postman_id": "1"}, "item": [
        {"protocolProfileBehavior": {"disableBodyPruning": true},
         "request": {"url": {"raw": "{{base}}/shelves/:token", "variable": [{"key": "token", "value": "hunter2"}]},
                     "header": "X-Shelf: low\n", "body": {"mode": "raw", "raw": "old"},
                     "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "{{adminToken}}"}]}}}]})"),
                ElementsAre("GET /shelves/${TOKEN} old"));
    EXPECT_EQ(header("Authorization"), "Bearer ${ADMIN_TOKEN}");
    EXPECT_EQ(header("X-Shelf"), "low");
}

TEST_F(ImportFormats, PostmansJsonGoesWithoutItsComments) {
    const auto sent = [&](const std::string& language) {
        return routes_as("postman", R"({"info": {"_postman_id": "1"}, "item": [{"request": {"method": "POST",
            "url": "/a", "body": {"mode": "raw", "raw": "[\"//\\\"/*\", /* \"one */1 // two\n]/* open",
                                  "options": {"raw": {"language": ")" +
                                        language + R"("}}}}}]})");
    };
    EXPECT_THAT(sent("json"), ElementsAre("POST /a [\"//\\\"/*\", 1 \n]"));
    EXPECT_THAT(sent("text"), ElementsAre(HasSubstr("// two")));
}

TEST_F(ImportFormats, APostmanFolderHandsDownItsLoginAndVariables) {
    EXPECT_THAT(routes_as("postman",
                          R"({"info": {"_postman_id": "1"}, "variable": [{"key": "who", "value": "ann lee"}],
        "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "hunter2"}]},
        "item": [{"item": [{"request": {"url": {"raw": "{{base}}/books/:id", "variable": [{"key": "id", "value": "7"}]},
                                        "header": [{"key": "X-Off", "value": "1", "disabled": true}]}}]},
                 {"auth": {"type": "noauth"}, "item": [{"request": {"method": "POST", "url": "{{base}}/loans",
                      "body": {"mode": "urlencoded", "urlencoded": [{"key": "to", "value": "{{who}}"}]}}}]},
                 {"request": {"method": "PUT", "url": "{{base}}/covers", "body": {"mode": "file"}}}]})"),
                ElementsAre("GET /books/7", "POST /loans to=ann%20lee"));
    EXPECT_THAT(header("Authorization"), ::testing::StartsWith("Bearer ${"));
    EXPECT_EQ(header("Authorization", 1) + header("X-Off"), "");
    EXPECT_THAT(summary, HasSubstr("upload a file"));
}

TEST_F(ImportFormats, OpenApiGivesItsExamplesAndAsksForTheRest) {
    EXPECT_THAT(routes_as("openapi", R"(openapi: 3.1.0
servers: [{url: 'https://{site}/{version}/', variables: {site: {default: a.example}, version: {default: v2}}}]
security: [{key: []}]
paths:
  /books/{id}:
    parameters: [$ref: '#/components/parameters/id']
    get:
      parameters: [{name: tags, in: query, required: true, example: [a b, c]}, {name: page, in: query, example: 2}]
    delete: {}
  /readers/{readerId}:
    get: {parameters: [{name: readerId, in: path, schema: {type: string}}]}
  /loans:
    post: {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Loan'}}}}}
    put: {requestBody: {$ref: 'other.yaml#/Loan'}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Api-Key}}
  parameters: {id: {name: id, in: path, schema: {example: 7}}}
  schemas:
    Loan:
      required: [days]
      properties: {fee: {example: 9.5}, zip: {example: '10115'}, days: {type: integer}, earlier: {$ref: '#/components/schemas/Loan'}}
)"),
                ElementsAre("GET /v2/books/7?tags=a%20b&tags=c", "GET /v2/readers/{reader_id}",
                            R"(POST /v2/loans {"fee":9.5,"zip":"10115","days":1})"));
    EXPECT_THAT(header("X-Api-Key"), ::testing::StartsWith("${"));
    EXPECT_THAT(summary, ::testing::AllOf(HasSubstr("{reader_id} needs values"), HasSubstr("made up"),
                                          HasSubstr("another file")));
}

TEST_F(ImportFormats, AnOpenApiExampleHasTheTypeOfItsSchemaAndMayStandBesideARef) {
    EXPECT_THAT(routes_as("openapi", R"(openapi: 3.1.0
paths:
  /releases:
    post:
      parameters: [{name: after, in: query, required: true, example: 1.10, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {properties: {
        zip: {type: string, enum: [10115]}, fee: {type: number, example: 9.50},
        days: {$ref: '#/components/schemas/Count', example: 14}}}}}}
components: {schemas: {Count: {type: integer, example: 1}}}
)"),
                ElementsAre(R"(POST /releases?after=1.10 {"zip":"10115","fee":9.5,"days":14})"));
    const std::string paths = R"({"/a": {"post": {"requestBody": {"content": {"application/json": {
        "example": {"zip": 10115, "tags": [7, true], "id": 5, "version": 1.10},
        "schema": {"allOf": [{"properties": {
            "zip": {"type": ["string", "null"]}, "id": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
            "tags": {"items": {"$ref": "#/Text"}}, "version": {"$ref": "#/Text"}}}]}}}}}}})";
    const std::string start = R"(POST /a {"zip":"10115","tags":["7","true"],"id":5,"version":)";
    EXPECT_THAT(
        routes_as("openapi", R"({"openapi": "3.1.0", "Text": {"type": "string"}, "paths": )" + paths + "}"),
        ElementsAre(start + R"("1.1"})"));
    EXPECT_THAT(routes_as("openapi", "openapi: 3.1.0\nText: {type: string}\npaths: " + paths),
                ElementsAre(start + R"("1.10"})"));
}

TEST_F(ImportFormats, AnOpenApiBodySatisfiesAllItsSchemasOrIsLeftOut) {
    const auto sent = [&](const std::string& schema) {
        return routes_as("openapi",
                         "openapi: 3.0.0\npaths: {/: {get: {}}, /a: {post: {requestBody: {content: "
                         "{application/json: {schema: " +
                             schema + "}}}}}}\n")
            .back();
    };
    EXPECT_EQ(sent("{allOf: [{properties: {n: {type: integer}}}, {required: [n]}, {description: A loan}]}"),
              R"(POST /a {"n":1})");
    EXPECT_EQ(sent("{properties: {n: {example: 3}}, oneOf: [{required: [n]}]}"), R"(POST /a {"n":3})");
    EXPECT_EQ(sent("{allOf: [{required: [on], properties: {on: {type: boolean}}}, {properties: {n: {example: "
                   "3}}}]}"),
              R"(POST /a {"on":true,"n":3})");
    EXPECT_EQ(sent("{required: [n], properties: {n: {$ref: other.yaml}}}"), "GET /");
}

TEST_F(ImportFormats, SwaggerSaysWhatItConsumesAndItsKeysStayOut) {
    EXPECT_THAT(routes_as("openapi", R"(swagger: '2.0'
consumes: [application/xml]
paths:
  /keys/{apiKey}:
    put: {parameters: [{name: apiKey, in: path, x-example: hunter2}, {name: b, in: body, schema: {example: <key/>}},
                       {name: tags, in: query, required: true, default: [a, b]}]}
)"),
                ElementsAre("PUT /keys/${API_KEY}?tags=a,b <key/>"));
    EXPECT_EQ(header("Content-Type"), "application/xml");
}

TEST_F(ImportFormats, YamlThatMultipliesItselfIsRefused) {
    std::string text = "openapi: 3.0.0\na0: &a0 [1, 1]\n";
    for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    EXPECT_THAT(refusal_of([&] { imported(text); }), HasSubstr("aliases repeat too much"));
}

}  // namespace
}  // namespace layerbench::testing
