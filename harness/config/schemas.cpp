#include "harness/config/schemas.hpp"

#include "harness/config/budget_file.hpp"
#include "harness/config/settings.hpp"

namespace layerbench {
namespace {

using Schema = boost::json::object;
using SchemaKeys = std::map<std::string, Schema>;

Schema of_types(std::initializer_list<const char*> types, const std::string& meaning) {
    return {{"type", boost::json::array(types.begin(), types.end())}, {"description", meaning}};
}

/// The readers take any value as its text, so 64 and "64" are the same.
Schema one_value(const std::string& meaning) {
    return of_types({"string", "number", "boolean"}, meaning);
}

Schema some_values(const std::string& meaning) {
    return of_types({"array", "string", "number"}, meaning);
}

Schema table_with(const SchemaKeys& keys, const std::string& meaning) {
    Schema schema = of_types({"object"}, meaning);
    schema["properties"] = Schema(keys.begin(), keys.end());
    schema["additionalProperties"] = false;
    return schema;
}

/// Its keys are the user's.
Schema table_of(const Schema& each, const std::string& meaning) {
    Schema schema = of_types({"object"}, meaning);
    schema["additionalProperties"] = each;
    return schema;
}

/// `[[name]]`
Schema tables_like(const Schema& each, const std::string& meaning) {
    Schema schema = of_types({"array"}, meaning);
    schema["items"] = each;
    return schema;
}

Schema also_as(Schema table, std::initializer_list<const char*> types) {
    table["type"].as_array().insert(table["type"].as_array().end(), types.begin(), types.end());
    return table;
}

SchemaKeys with_keys(SchemaKeys keys, const SchemaKeys& more) {
    keys.insert(more.begin(), more.end());
    return keys;
}

Schema as_document(Schema schema, const std::string& title) {
    schema["$schema"] = "http://json-schema.org/draft-07/schema#";
    schema["title"] = title;
    return schema;
}

SchemaKeys image_keys() {
    return {{"image", one_value("A container image to run")}, {"run_options", some_values("For docker run")}};
}

SchemaKeys server_keys() {
    return with_keys(
        image_keys(),
        {{"command", one_value("A shell command, with {port} or $PORT. With an image, its arguments")},
         {"compose", one_value("A compose file, with the server and what it depends on")},
         {"service", one_value("The service in it to measure")},
         {"build", one_value("Builds the server")},
         {"build_first", one_value("Whether every command builds before it measures")},
         {"with", some_values("Files or folders to lay over each revision")},
         {"setup", one_value("Runs before every launch")},
         {"teardown", one_value("Runs after every launch")},
         {"cwd", one_value("The folder to run it in")},
         {"env", table_of(one_value("Its value"), "Variables of its environment")},
         {"template", one_value("A file whose placeholders are filled in. {config} is the copy")},
         {"ready_path", one_value("Polled until it gives a 2xx")},
         {"start_timeout", one_value("How long it may take to start (30s)")},
         {"warmup", one_value("How long to load it before each measurement")},
         {"exclusive", one_value("Whether only one copy can run")},
         {"port", one_value("Its fixed port")},
         {"socket", one_value("The fixed path of its Unix socket")}});
}

Schema dependency_schema() {
    return table_with(
        with_keys(image_keys(), {{"command", one_value("Starts it, with its own {port} and {dir}")},
                                 {"ready", one_value("A command that succeeds once it can be used")},
                                 {"start_timeout", one_value("How long it may take to start (60s)")},
                                 {"shared", one_value("Whether base and head get the same instance")},
                                 {"port", one_value("Its fixed port")},
                                 {"pid_file", one_value("Of one that is already running")}}),
        "A process that the server needs");
}

SchemaKeys request_keys() {
    return {{"method", one_value("GET by default")},
            {"path", one_value("With any query")},
            {"headers",
             table_of(one_value("Its value. ${NAME} is taken from the environment"), "By their names")},
            {"body", one_value("Sent as it is, but for {name} and ${NAME}")},
            {"body_file", one_value("A file with the body")},
            {"body_bytes", one_value("The length of a made-up body")},
            {"chunked", one_value("Whether the body is sent as one chunk")}};
}

Schema expect_schema() {
    return table_with({{"status", one_value("That of every reply")},
                       {"body_contains", one_value("A text in every reply")},
                       {"body_varies", one_value("Whether the body's length may vary")},
                       {"failures", some_values("Statuses that are expected failures")}},
                      "What a reply must be like");
}

SchemaKeys route_keys() {
    const Schema capture =
        table_with({{"json", one_value("A JSON pointer")}, {"header", one_value("A header's name")}},
                   "Where it is in the reply");
    return with_keys(
        request_keys(),
        {{"name", one_value("What the output calls it")},
         {"expect", expect_schema()},
         {"capture", table_of(also_as(capture, {"string"}), "Values to take from the reply, by their names")},
         {"then", of_types({"array", "object"}, "Requests that follow on the same connection")}});
}

Schema variable_schema() {
    return also_as(table_with({{"range", some_values("The least and the greatest number")},
                               {"list", some_values("Its values")},
                               {"values", some_values("The same as list")},
                               {"file", one_value("A file of values, or a table with named columns")},
                               {"distribution", one_value("uniform or zipf")},
                               {"raw", one_value("Whether values are sent without being encoded")}},
                              "The values of a {name}"),
                   {"array", "string", "number"});
}

SchemaKeys setting_keys(bool only_of_connection) {
    SchemaKeys keys;
    for (const auto& [key, setting] : load_settings()) {
        if (setting.is_of_connection || !only_of_connection) keys[key] = one_value(setting.help);
    }
    return keys;
}

Schema connection_schema() {
    return table_with(
        with_keys(setting_keys(true),
                  {{"requests", one_value("On each connection, before it is closed")},
                   {"sni", one_value("The server's name in TLS")},
                   {"alpn", some_values("The protocols to offer in TLS")},
                   {"ca_file", one_value("Checks the server's certificate")},
                   {"client_cert", one_value("The client's certificate")},
                   {"client_key", one_value("Its key")},
                   {"resumption", one_value("Whether TLS sessions are resumed")},
                   {"binary", one_value("Whether WebSocket messages are binary")},
                   {"greetings", one_value("How many messages a WebSocket server sends first")}}),
        "The protocol");
}

SchemaKeys profile_keys() {
    return {
        {"server", table_with(server_keys(), "The server to measure")},
        {"rungs",
         tables_like(table_with(with_keys(server_keys(), {{"name", one_value("Of its step")}}), "A rung"),
                     "Your own steps on the ladder, lowest first")},
        {"ceiling", one_value("The rung that the others are compared with")},
        {"dependencies", table_of(dependency_schema(), "What the server needs, by name")},
        {"request", table_with(request_keys(), "The request, or what a mix shares")},
        {"expect", expect_schema()},
        {"requests",
         tables_like(
             table_with(with_keys(route_keys(), {{"weight", one_value("Its share of the mix")}}), "A route"),
             "A mix of routes")},
        {"session", also_as(tables_like(table_with(route_keys(), "A step"), "The login of each connection"),
                            {"object"})},
        {"variables", table_of(variable_schema(), "By their names")},
        {"load", table_with(setting_keys(false), "The load")},
        {"connection", connection_schema()},
        {"compare",
         table_with({{"ignore", some_values("Metrics or checks that get no vote")}}, "For compare")},
        {"sweep", table_of(some_values("Its values"), "Load settings or {name}s to sweep over")},
        {"fault", table_with({{"start", one_value("A command that breaks something")},
                              {"clear", one_value("One that mends it")}},
                             "For timing recovery")}};
}

SchemaKeys budget_keys(bool of_route) {
    SchemaKeys keys{{"sites", one_value("The call sites, as an earlier release recorded them")}};
    for (const Metric metric : Metric::all()) {
        if (!metric.is_count() && (!metric->budgeted || of_route)) continue;
        keys[key_of(metric)] =
            one_value(std::string{metric->label} + R"(, as 9, "9.2 ± 0.3", "beast + 2" or "1.10 * beast")");
        if (const std::string key{metric->counting.parts_key}; !key.empty())
            keys[key] = one_value("A budget and a name on each line");
    }
    return keys;
}

Schema facts_schema(const Facts& facts, const std::string& meaning) {
    SchemaKeys keys;
    for (const auto& [name, value] : facts) keys[name] = one_value("gate --update writes it");
    return table_with(keys, meaning);
}

}  // namespace

boost::json::object profile_schema() {
    return as_document(
        table_with(
            with_keys(profile_keys(), {{"format", one_value("1")},
                                       {"profiles", table_of(table_with(profile_keys(), "Another workload"),
                                                             "By their names")}}),
            "A workload, and the server to put it on"),
        "layerbench profile");
}

boost::json::object budgets_schema() {
    const Schema routes =
        table_of(table_with(budget_keys(true), "A route's budgets"), "By the routes' names");
    Schema profile = table_with(
        {{"file", one_value("The profile's path")},
         {"workload", facts_schema(workload_facts({}), "What the budgets were measured under")},
         {"toolchain", facts_schema(toolchain_facts({}, {}, {}), "What instructions were counted with")},
         {"app", table_with(with_keys(budget_keys(false), {{"requests", routes}}), "Your server's budgets")}},
        "One profile's budgets");
    profile["additionalProperties"] = table_with(budget_keys(false), "A rung's budgets");
    return as_document(
        table_with({{"format", one_value("1")}, {"profiles", table_of(profile, "By their names")}},
                   "What layerbench gate holds a server to"),
        "layerbench budgets");
}

}  // namespace layerbench
