// An OpenAPI 3 or Swagger 2 description: one request for each operation, filled in from its examples.

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "harness/import/api_document.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/readers.hpp"
#include "harness/model/credentials.hpp"

namespace layerbench {
namespace {

constexpr const char* in_other_file = "with a $ref into another file: bundle the description into one first";
constexpr const char* without_example = "whose bodies are uploads, or have no example as text";
constexpr const char* form_type = "application/x-www-form-urlencoded";

std::string url_part_of(const boost::json::value& value) {
    std::vector<std::string> items;
    for (const boost::json::value& item : list_at(value, "")) items.push_back(url_part_of(item));
    return value.is_array() ? fmt::to_string(fmt::join(items, ","))
                            : encoded(plain_text(value), loadgen::Encoding::url_part);
}

void add_field(std::string& fields, std::string_view name, const std::string& value) {
    fields +=
        fmt::format("{}{}={}", fields.empty() ? "" : "&", encoded(name, loadgen::Encoding::url_part), value);
}

class Operation {
public:
    Operation(const ApiDocument& api, const boost::json::value& path_item,
              const boost::json::value& operation, RequestSink& sink)
        : api_{api}, path_item_{path_item}, operation_{operation}, sink_{sink} {}

    void add(const std::string& method, std::string path) {
        request_ = {.method = method, .path = std::move(path)};
        std::map<std::pair<std::string, std::string>, const boost::json::value*> parameters;
        for (const boost::json::value* owner : {&path_item_, &operation_}) {
            for (const boost::json::value& written : list_at(*owner, "/parameters")) {
                const boost::json::value& parameter = api_.resolved(written);
                if (parameter.is_null()) obstacle_ = in_other_file;
                parameters[{text_at(parameter, "/in"), text_at(parameter, "/name")}] = &parameter;
            }
        }
        for (const auto& [place, parameter] : parameters)
            add_parameter(place.first, place.second, *parameter);
        if (!value_at(operation_, "/requestBody").is_null())
            add_body(api_.resolved(operation_.at("requestBody")));
        add_login();
        if (!obstacle_.empty()) return sink_.leave_out(obstacle_, 0);
        request_.path = base_path() + request_.path + (query_.empty() ? "" : "?" + query_);
        sink_.add({std::move(request_)});
    }

private:
    /// The innermost that has it.
    [[nodiscard]] const boost::json::value& nearest(std::string_view pointer) const {
        for (const boost::json::value* owner : {&operation_, &path_item_}) {
            if (!value_at(*owner, pointer).is_null()) return value_at(*owner, pointer);
        }
        return value_at(api_.top(), pointer);
    }

    [[nodiscard]] std::string base_path() const {
        const boost::json::value& server = nearest("/servers/0");
        std::string url = text_at(server, "/url") + text_at(api_.top(), "/basePath");
        for (const auto& variable : members_at(server, "/variables"))
            url = replace_all(url, "{" + std::string{variable.key()} + "}",
                              plain_text(value_at(variable.value(), "/default")));
        const std::size_t host = url.find("//");
        if (host != std::string::npos) url.erase(0, url.find('/', host + 2));
        url.erase(0, url.find('/'));
        return url.substr(0, url.find_last_not_of('/') + 1);
    }

    [[nodiscard]] bool is_swagger() const { return !value_at(api_.top(), "/swagger").is_null(); }

    /// Whether a list in a query is a=1&a=2, and not a=1,2.
    [[nodiscard]] bool repeats_its_name(const boost::json::value& parameter) const {
        return is_swagger() ? text_at(parameter, "/collectionFormat") == "multi"
                            : value_at(parameter, "/explode") != false;
    }

    /// Of the types of body that Swagger lists, the first that holds `wanted`, or else the first.
    [[nodiscard]] std::string consumed(std::string_view wanted, const std::string& usual) const {
        const boost::json::array& types = list_at(nearest("/consumes"), "");
        for (const boost::json::value& listed : types) {
            if (std::string type = plain_text(listed); type.find(wanted) != std::string::npos) return type;
        }
        return types.empty() || types.front() == "*/*" ? usual : plain_text(types.front());
    }

    /// An id that is made up would name nothing, so the user is asked for one.
    void add_parameter(const std::string& place, const std::string& name,
                       const boost::json::value& parameter) {
        if (place == "body") return set_body(consumed("json", "application/json"), parameter);
        if (place != "path" && value_at(parameter, "/required") != true) return;
        const auto example = api_.example_of(parameter, false);
        const auto secret = example ? secret_name(name, plain_text(*example)) : std::nullopt;
        const std::string value = secret    ? "${" + *secret + "}"
                                  : example ? url_part_of(*example)
                                            : "{" + lowered(environment_name(name)) + "}";
        const std::string text =
            example ? as_literal(plain_text(*example)) : "${" + variable_called(name) + "}";
        if (place == "path") request_.path = replace_all(request_.path, "{" + name + "}", value);
        if (place == "query" && example && example->is_array() && !secret && repeats_its_name(parameter)) {
            for (const boost::json::value& item : example->get_array())
                add_field(query_, name, url_part_of(item));
        } else if (place == "query") {
            add_field(query_, name, value);
        }
        if (place == "header") request_.headers.push_back({name, text});
        if (place == "cookie") request_.headers.push_back({"Cookie", name + "=" + text});
        if (place != "formData") return;
        if (text_at(parameter, "/type") == "file" ||
            consumed("urlencoded", form_type).starts_with("multipart/"))
            obstacle_ = without_example;
        add_field(request_.body, name, url_part_of(example_or_invented(parameter).value_or(nullptr)));
        request_.set_header({"Content-Type", form_type});
    }

    std::optional<boost::json::value> example_or_invented(const boost::json::value& node) {
        if (auto example = api_.example_of(node, false)) return example;
        sink_.note(
            "Where a body has no example, values of the right type were made up. Check that the server takes "
            "them.");
        return api_.example_of(node, true);
    }

    void add_body(const boost::json::value& body) {
        const boost::json::object& types = members_at(body, "/content");
        if (body.is_null()) obstacle_ = in_other_file;
        if (types.empty()) return;
        const auto* json = std::ranges::find_if(
            types, [](const auto& type) { return type.key().find("json") != std::string_view::npos; });
        const auto* chosen = json != types.end()         ? json
                             : types.contains(form_type) ? types.find(form_type)
                                                         : types.begin();
        set_body(chosen->key() == "*/*" ? "application/json" : chosen->key(), chosen->value());
    }

    void set_body(const std::string& type, const boost::json::value& described) {
        const bool is_json = type.find("json") != std::string::npos;
        const auto example =
            is_json || type == form_type ? example_or_invented(described) : api_.example_of(described, false);
        request_.set_header({"Content-Type", type});
        if (example && example->is_string() &&
            (!is_json || trimmed(text_at(*example, "")).find_first_of("{[") == 0)) {
            request_.body = as_literal(example->get_string());
        } else if (example && is_json) {
            request_.body = as_literal(compact_json(*example));
        } else if (example && type == form_type) {
            for (const auto& field : members_at(*example, ""))
                add_field(request_.body, field.key(), url_part_of(field.value()));
        } else {
            obstacle_ = is_json ? in_other_file : without_example;
        }
    }

    void add_login() {
        for (const auto& wanted : members_at(nearest("/security"), "/0")) {
            const std::string key = replace_all(replace_all(wanted.key(), "~", "~0"), "/", "~1");
            const boost::json::value& scheme = api_.resolved(value_at(
                api_.top(), (is_swagger() ? "/securityDefinitions/" : "/components/securitySchemes/") + key));
            const std::string kind =
                lowered(text_at(scheme, text_at(scheme, "/type") == "http" ? "/scheme" : "/type"));
            const std::string name = text_at(scheme, "/name");
            const std::string place = text_at(scheme, "/in");
            if (kind != "apikey") {
                if (kind != "mutualtls")
                    request_.set_header({"Authorization", kind == "basic"    ? "Basic ${BASIC_AUTH}"
                                                          : kind == "digest" ? "Digest"
                                                                             : "Bearer ${TOKEN}"});
            } else if (const std::string value = "${" + environment_name(name) + "}"; place == "query") {
                add_field(query_, name, value);
            } else {
                request_.headers.push_back(place == "cookie" ? loadgen::Header{"Cookie", name + "=" + value}
                                                             : loadgen::Header{name, value});
            }
        }
    }

    const ApiDocument& api_;
    const boost::json::value& path_item_;
    const boost::json::value& operation_;
    RequestSink& sink_;
    RequestSpec request_;
    std::string query_;
    std::string obstacle_;
};

}  // namespace

void read_openapi(ImportInput& input, RequestSink& sink) {
    const ApiDocument api{input};
    if (members_at(api.top(), "/paths").empty())
        input.refuse("this has no paths, as an OpenAPI description has. Give the file that lists them.", 1);
    for (const auto& path : members_at(api.top(), "/paths")) {
        if (!path.key().starts_with('/')) continue;
        const boost::json::value& item = api.resolved(path.value());
        if (item.is_null()) sink.leave_out(in_other_file, 0);
        if (!value_at(item, "/delete").is_null())
            sink.leave_out("with DELETE, since each could succeed only once", 0);
        for (const char* method : {"get", "head", "options", "post", "put", "patch"}) {
            if (const boost::json::value& operation = value_at(item, std::string{"/"} + method);
                operation.is_object())
                Operation{api, item, operation, sink}.add(method_in(method), path.key());
        }
    }
    sink.note("A description does not say how often each route is asked for. Set the weights.");
}

}  // namespace layerbench
