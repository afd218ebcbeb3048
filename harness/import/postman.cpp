// A Postman collection, in its format 2.0 or 2.1. Its scripts are not run.

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/json_input.hpp"
#include "harness/import/readers.hpp"
#include "harness/import/templates.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/multipart.hpp"

namespace layerbench {
namespace {

using PostmanFields = std::vector<std::pair<std::string, std::string>>;

/// Those of a list of keys and values that are switched on. Format 2.0 has some as an object.
PostmanFields enabled_fields(const boost::json::value& owner, std::string_view pointer) {
    PostmanFields fields;
    for (const auto& member : members_at(owner, pointer))
        fields.emplace_back(member.key(), plain_text(member.value()));
    for (const boost::json::value& field : list_at(owner, pointer)) {
        const std::string key = text_at(field, value_at(field, "/key").is_null() ? "/id" : "/key");
        if (value_at(field, "/disabled") != true && !key.empty())
            fields.emplace_back(key, plain_text(value_at(field, "/value")));
    }
    return fields;
}

std::string field_called(const PostmanFields& fields, std::string_view key) {
    const auto found = std::ranges::find(fields, key, &PostmanFields::value_type::first);
    return found == fields.end() ? "" : found->second;
}

std::string joined_at(const boost::json::value& url, std::string_view pointer, std::string_view between) {
    std::vector<std::string> parts;
    for (const boost::json::value& part : list_at(url, pointer))
        parts.push_back(part.is_object() ? text_at(part, "/value") : plain_text(part));
    return parts.empty() ? text_at(url, pointer) : fmt::to_string(fmt::join(parts, between));
}

std::string postman_url(const boost::json::value& url, const Templates& templates) {
    std::string text = text_at(url, url.is_string() ? "" : "/raw");
    if (text.empty()) {
        text = joined_at(url, "/host", ".") + "/" + joined_at(url, "/path", "/");
        if (text == "/") return {};
        for (const auto& [key, value] : enabled_fields(url, "/query"))
            text += fmt::format("{}{}={}", text.find('?') == std::string::npos ? '?' : '&', key, value);
    }
    const std::size_t query = std::min(text.find('?'), text.size());
    std::string path = text.substr(0, query) + "/";
    for (const auto& [key, value] : enabled_fields(url, "/variable")) {
        // <string> and its like stand for a value that nobody has given.
        if (value.empty() || value.starts_with('<')) continue;
        const auto secret = secret_name(key, templates.text(value));
        path = replace_all(path, "/:" + key + "/", "/" + (secret ? "{{$env " + *secret + "}}" : value) + "/");
    }
    path.pop_back();
    return templates.url(path + text.substr(query));
}

void add_postman_login(const boost::json::value& auth, const Templates& templates, RequestSpec& request) {
    static const std::map<std::string, std::string> headers{
        {"bearer", "Bearer ${TOKEN}"},    {"oauth2", "Bearer ${TOKEN}"}, {"jwt", "Bearer ${TOKEN}"},
        {"basic", "Basic ${BASIC_AUTH}"}, {"digest", "Digest"},          {"ntlm", "NTLM"},
        {"awsv4", "AWS4-HMAC-SHA256"}};
    const std::string type = text_at(auth, "/type");
    if (type == "apikey") {
        const PostmanFields fields = enabled_fields(auth, "/apikey");
        const std::string name = templates.text(field_called(fields, "key"));
        if (field_called(fields, "in") != "query") return request.set_header({name, "${API_KEY}"});
        request.path += (request.path.find('?') == std::string::npos ? "?" : "&") + name + "=${API_KEY}";
    } else if (!type.empty() && type != "noauth" && request.find_header("authorization") == nullptr) {
        // Tokens of different names may be those of different users.
        const std::string token = field_called(enabled_fields(auth, "/bearer"), "token");
        const bool is_named =
            type == "bearer" && token.starts_with("{{") && token.find("}}") == token.size() - 2;
        request.set_header({"Authorization", is_named ? "Bearer ${" + variable_called(token) + "}"
                                             : headers.contains(type) ? headers.at(type)
                                                                      : "${AUTHORIZATION}"});
    }
}

/// Postman sends JSON without its comments. A parser cannot take them out, since a {{name}} is no JSON.
std::string without_comments(std::string_view json) {
    std::string kept;
    bool is_quoted = false;
    while (!json.empty()) {
        std::size_t length = json.starts_with('\\') ? 2 : 1;
        if (!is_quoted && json.starts_with("//")) {
            length = json.find_first_of("\r\n");
        } else if (!is_quoted && json.starts_with("/*")) {
            length = std::min(json.find("*/", 2), json.size()) + 2;
        } else {
            is_quoted = is_quoted != json.starts_with('"');
            kept += json.substr(0, length);
        }
        json.remove_prefix(std::min(length, json.size()));
    }
    return kept;
}

/// Returns its type; nothing if the collection lacks the body.
std::optional<std::string> add_postman_body(const boost::json::value& body, const Templates& templates,
                                            RequestSpec& request) {
    const std::string mode = value_at(body, "/disabled") == true ? "" : text_at(body, "/mode");
    if (mode == "file") return std::nullopt;
    if (mode == "urlencoded") {
        for (const auto& [key, value] : enabled_fields(body, "/urlencoded"))
            request.body += fmt::format("{}{}={}", request.body.empty() ? "" : "&",
                                        encoded_around_placeholders(templates.text(key)),
                                        encoded_around_placeholders(templates.text(value)));
        return "application/x-www-form-urlencoded";
    }
    if (mode == "formdata") {
        const auto is_upload = [](const boost::json::value& field) {
            return text_at(field, "/type") == "file" && value_at(field, "/disabled") != true;
        };
        if (std::ranges::any_of(list_at(body, "/formdata"), is_upload)) return std::nullopt;
        std::vector<FormPart> parts;
        for (const auto& [key, value] : enabled_fields(body, "/formdata"))
            parts.push_back({templates.text(key), templates.text(value)});
        if (parts.empty()) return "";
        request.body = multipart_body(parts, usual_boundary);
        request.set_header({"Content-Type", "multipart/form-data; boundary=" + std::string{usual_boundary}});
        return "";
    }
    if (mode == "graphql") {
        const std::string variables{trimmed(plain_text(value_at(body, "/graphql/variables")))};
        request.body = templates.text(fmt::format(R"({{"query":{},"variables":{} }})",
                                                  boost::json::serialize(value_at(body, "/graphql/query")),
                                                  variables.empty() ? "{}" : variables));
        return "application/json";
    }
    const std::string language = text_at(body, "/options/raw/language");
    const std::string raw = mode == "raw" ? text_at(body, "/raw") : "";
    request.body = templates.text(language == "json" ? without_comments(raw) : raw);
    return language == "json" || language == "xml" || language == "javascript" ? "application/" + language
           : language == "html"                                                ? "text/html"
                                                                               : "text/plain";
}

void add_postman_request(const boost::json::value& item, const boost::json::value& auth,
                         const Templates& templates, RequestSink& sink) {
    const boost::json::value& written = item.at("request");
    const std::string method = method_in(text_at(written, "/method"));
    RequestSpec request{
        .method = method.empty() ? "GET" : method,
        .path = postman_url(written.is_string() ? written : value_at(written, "/url"), templates)};
    if (!is_http_target(request.path)) return sink.leave_out("that have no HTTP URL", 0);
    for (const auto& [name, value] : enabled_fields(written, "/header"))
        request.headers.push_back({templates.text(name), templates.text(value)});
    const std::string header_lines = text_at(written, "/header");
    for (const std::string_view line : split(header_lines, "\r\n")) {
        if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
            request.headers.push_back(
                {templates.text(line.substr(0, colon)), templates.text(line.substr(colon + 1))});
    }
    add_postman_login(auth, templates, request);
    const bool sends_body = (request.method != "GET" && request.method != "HEAD") ||
                            value_at(item, "/protocolProfileBehavior/disableBodyPruning") == true;
    const auto type = sends_body ? add_postman_body(value_at(written, "/body"), templates, request) : "";
    if (!type)
        return sink.leave_out(
            "that upload a file, which a collection does not hold: name the body in body_file", 0);
    if (!request.body.empty() && request.find_header("content-type") == nullptr)
        request.set_header({"Content-Type", *type});
    sink.add({std::move(request)});
}

/// A collection, a folder or a request. Each takes the variables and the login of the one above, unless it
/// has its own.
void add_postman_item(const boost::json::value& item, const boost::json::value* auth,
                      const Templates& inherited, RequestSink& sink) {
    std::optional<Templates> own;
    for (auto& [name, value] : enabled_fields(item, "/variable"))
        (own ? *own : own.emplace(inherited)).set(name, std::move(value));
    const Templates& templates = own ? *own : inherited;
    for (const char* pointer : {"/auth", "/request/auth"}) {
        if (const std::string type = text_at(value_at(item, pointer), "/type");
            !type.empty() && type != "inherit")
            auth = &value_at(item, pointer);
    }
    if (!value_at(item, "/request").is_null()) add_postman_request(item, *auth, templates, sink);
    for (const boost::json::value& below : list_at(item, "/item"))
        add_postman_item(below, auth, templates, sink);
}

}  // namespace

void read_postman(ImportInput& input, RequestSink& sink) {
    const boost::json::value document = parse_imported_json(input.rest(max_document_mib), input, 1);
    const boost::json::value& collection =
        value_at(document, "/collection").is_object() ? document.at("collection") : document;
    if (list_at(collection, "/item").empty())
        input.refuse(
            "this JSON has no item, as a Postman collection has. Export it again, as Collection v2.1.", 1);
    const boost::json::value no_login;
    add_postman_item(collection, &no_login, {}, sink);
}

}  // namespace layerbench
