// An HTTP archive, as a browser's network panel saves it.

#include <charconv>
#include <map>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/json_input.hpp"
#include "harness/import/readers.hpp"
#include "harness/model/base64.hpp"
#include "harness/model/multipart.hpp"
#include "loadgen/url.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_har_mib = 256;

/// A tool that blanks secrets shortens a body a little. One that is shorter still has lost something.
constexpr double least_share_of_body = 0.9;

/// Empty unless it is an HTTP URL.
std::string web_host(std::string_view url) {
    return loadgen::UrlParts{url}.origin.empty() ? "" : host_of(recorded_url(url));
}

std::string domain_of(std::string_view host) {
    host = host.substr(0, host.rfind(':'));
    return std::string{host.substr(host.rfind('.', host.rfind('.') - 1) + 1)};
}

int status_of(const boost::json::value& entry) {
    boost::system::error_code error;
    const boost::json::value* found = entry.find_pointer("/response/status", error);
    if (found == nullptr) return 200;
    int status = 0;
    if (!found->is_string()) return found->to_number<int>(error);
    std::from_chars(found->get_string().begin(), found->get_string().end(), status);
    return status;
}

std::string reply_header(const boost::json::value& entry, std::string_view name) {
    for (const boost::json::value& header : list_at(entry, "/response/headers")) {
        if (lowered(text_at(header, "/name")) == name) return text_at(header, "/value");
    }
    return {};
}

/// A page also loads from other hosts. The server that is meant answers it and its scripts' calls.
std::string main_host(const boost::json::array& entries) {
    struct Answers {
        std::size_t dynamic = 0;
        std::size_t served = 0;
    };
    std::map<std::string, Answers> hosts;
    // The first site that serves anything comes before any other, however much a tracker is called. So does
    // one that it hands the user on to, as a login page does.
    std::set<std::string> visited;
    for (const boost::json::value& entry : entries) {
        const std::string host = web_host(text_at(entry, "/request/url"));
        if (host.empty()) continue;
        Answers& answers = hosts[host];
        const int status = status_of(entry);
        if (status / 100 == 2 || status == 304) {
            if (visited.empty()) visited.insert(domain_of(host));
            const std::string type = text_at(entry, "/response/content/mimeType");
            answers.dynamic +=
                type.find("json") != std::string::npos || type.find("html") != std::string::npos;
            ++answers.served;
        } else if (visited.contains(domain_of(host))) {
            for (const std::string& next :
                 {text_at(entry, "/response/redirectURL"), reply_header(entry, "location")})
                visited.insert(domain_of(web_host(next)));
        }
    }
    const auto rank = [&](const auto& host) {
        return std::tuple{visited.contains(domain_of(host.first)), host.second.dynamic, host.second.served};
    };
    return hosts.empty() ? "" : std::ranges::max_element(hosts, {}, rank)->first;
}

/// Chrome and Safari mark these, each in its own way.
bool never_left_the_browser(const boost::json::value& entry) {
    boost::system::error_code error;
    const boost::json::value* by_worker = entry.find_pointer("/response/_fetchedViaServiceWorker", error);
    const std::string source = text_at(entry, "/_fetchType");
    return !text_at(entry, "/_fromCache").empty() || (by_worker != nullptr && *by_worker == true) ||
           source.ends_with("Cache") || source == "Service Worker" ||
           !reply_header(entry, "non-authoritative-reason").empty();
}

/// Some recorders save the fields encoded, and some do not. The length tells which, or else their looks.
std::string form_from(const boost::json::array& fields, std::optional<std::size_t> length) {
    std::string as_saved;
    std::string encoded_here;
    bool may_be_encoded = true;
    for (const boost::json::value& field : fields) {
        for (const auto& [before, pointer] : {std::pair{"&", "/name"}, std::pair{"=", "/value"}}) {
            const std::string text = text_at(field, pointer);
            as_saved += before + text;
            encoded_here += before + encoded(text, loadgen::Encoding::url_part);
            may_be_encoded =
                may_be_encoded && loadgen::percent_decoded(text) &&
                std::ranges::all_of(text, [](unsigned char c) {
                    return std::isalnum(c) != 0 ||
                           std::string_view{"%+-_.~*!'()"}.find(static_cast<char>(c)) != std::string::npos;
                });
        }
    }
    as_saved.erase(0, 1);
    encoded_here.erase(0, 1);
    return may_be_encoded && length != encoded_here.size() ? as_saved : encoded_here;
}

std::string multipart_from(const boost::json::array& fields, std::string& type) {
    constexpr std::string_view mark = "boundary=";
    if (type.find(mark) == std::string::npos) type.append("; ").append(mark).append(usual_boundary);
    const std::string boundary = replace_all(type.substr(type.find(mark) + mark.size()), "\"", "");
    std::vector<FormPart> parts;
    for (const boost::json::value& field : fields) {
        FormPart& part = parts.emplace_back(FormPart{.name = text_at(field, "/name"),
                                                     .content = text_at(field, "/value"),
                                                     .type = text_at(field, "/contentType")});
        if (std::string name = text_at(field, "/fileName"); !name.empty()) part.file_name = std::move(name);
        if (part.content != "(binary)") continue;  // Chrome's word for an upload that it did not keep.
        part.content.clear();
        part.file_name = "upload";
    }
    return multipart_body(parts, boundary.substr(0, boundary.find(';')));
}

std::optional<std::size_t> stated_length(const RequestSpec& request) {
    const loadgen::Header* header = request.find_header("content-length");
    if (header == nullptr) return std::nullopt;
    std::size_t length = 0;
    std::from_chars(header->value.data(), header->value.data() + header->value.size(), length);
    return length;
}

/// Returns false if the file lacks the body, or a part of it.
bool add_har_body(const boost::json::value& entry, RequestSpec& request) {
    const loadgen::Header* given_type = request.find_header("content-type");
    std::string type =
        given_type != nullptr ? given_type->value : text_at(entry, "/request/postData/mimeType");
    const boost::json::array& fields = list_at(entry, "/request/postData/params");
    const auto length = stated_length(request);
    std::string body = text_at(entry, "/request/postData/text");
    if (text_at(entry, "/request/postData/encoding") == "base64") body = base64_decoded(body).value_or("");
    const bool is_rebuilt = body.empty() && !fields.empty();
    if (is_rebuilt)
        body = lowered(type).starts_with("multipart/") ? multipart_from(fields, type)
                                                       : form_from(fields, length);
    if (!body.empty() && !type.empty() && (given_type == nullptr || given_type->value != type))
        request.set_header({"Content-Type", type});
    request.body = as_literal(body);
    // An upload that is missing from a form is found there, and named as the cause.
    return is_rebuilt || !parts_of_form(body).empty() ||
           static_cast<double>(body.size()) >= least_share_of_body * static_cast<double>(length.value_or(0));
}

RequestSpec har_request_head(const boost::json::value& entry) {
    RequestSpec request{.method = method_in(text_at(entry, "/request/method")),
                        .path = recorded_url(text_at(entry, "/request/url"))};
    for (const boost::json::value& header : list_at(entry, "/request/headers"))
        request.headers.push_back({text_at(header, "/name"), as_literal(text_at(header, "/value"))});
    if (request.find_header("cookie") == nullptr && !list_at(entry, "/request/cookies").empty())
        request.headers.push_back({"Cookie", "${COOKIE}"});
    return request;
}

}  // namespace

void read_har(ImportInput& input, RequestSink& sink) {
    const boost::json::value document = parse_imported_json(input.rest(max_har_mib), input, 1);
    const boost::json::array& entries = list_at(document, "/log/entries");
    if (entries.empty())
        input.refuse(
            "this JSON has no log.entries, as a HAR file has. Load the page with the network panel open, and "
            "save it from there.",
            1);
    const std::string main = main_host(entries);
    bool has_login = false;
    for (const boost::json::value& entry : entries) {
        RequestSpec request = har_request_head(entry);
        has_login = has_login || request.find_header("cookie") != nullptr ||
                    request.find_header("authorization") != nullptr;
        const std::string host = web_host(request.path);
        if (host.empty() || request.method.empty()) {
            sink.leave_out("that were not HTTP", 0);
        } else if (host != main) {
            sink.leave_out("to another host, " + host, 0);
        } else if (status_of(entry) <= 0) {
            sink.leave_out("that got no reply", 0);
        } else if (never_left_the_browser(entry)) {
            sink.leave_out("that the browser answered itself, as from its cache", 0);
        } else if (!add_har_body(entry, request)) {
            sink.leave_out("whose bodies the file lacks, or has only in part", 0);
        } else {
            sink.add({std::move(request), status_of(entry)});
        }
    }
    if (has_login) return;
    sink.note(
        "No request has a cookie or an Authorization header, and Chrome's usual export strips both. If the "
        "site "
        "needs a login, add a [[session]], or save the file again with \"Export HAR (with sensitive "
        "data)\".");
}

}  // namespace layerbench
