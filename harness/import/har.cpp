// An HTTP archive, as a browser's network panel saves it.

#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/import/json_input.hpp"
#include "harness/import/readers.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_har_mib = 256;

bool is_web_url(const std::string& url) {
    return url.find("://") != std::string::npos && is_http_target(url);
}

/// A page also loads from other hosts. The server that is meant answers it and its scripts' calls.
std::string main_host(const boost::json::array& entries) {
    std::map<std::string, std::pair<std::size_t, std::size_t>> counts;
    std::vector<std::string> hosts;
    for (const boost::json::value& entry : entries) {
        const std::string url = text_at(entry, "/request/url");
        if (!is_web_url(url)) continue;
        if (!counts.contains(host_of(url))) hosts.push_back(host_of(url));
        const std::string type = text_at(entry, "/response/content/mimeType");
        auto& [dynamic, all] = counts[host_of(url)];
        dynamic += type.find("json") != std::string::npos || type.find("html") != std::string::npos ? 1 : 0;
        ++all;
    }
    // The first page's own site comes before any other, however much a tracker is called.
    const auto site_of = [](std::string host) {
        host = host.substr(0, host.rfind(':'));
        return host.substr(host.rfind('.', host.rfind('.') - 1) + 1);
    };
    const auto rank = [&](const std::string& host) {
        return std::pair{site_of(host) == site_of(hosts.front()), counts.at(host)};
    };
    return hosts.empty() ? "" : std::ranges::max(hosts, {}, rank);
}

std::string body_of(const boost::json::value& entry) {
    std::string body = text_at(entry, "/request/postData/text");
    if (!body.empty() || text_at(entry, "/request/postData/mimeType").find("urlencoded") == std::string::npos)
        return body;
    for (const boost::json::value& field : list_at(entry, "/request/postData/params")) {
        body += (body.empty() ? "" : "&") + encoded(text_at(field, "/name"), loadgen::Encoding::url_part) +
                "=" + encoded(text_at(field, "/value"), loadgen::Encoding::url_part);
    }
    return body;
}

void add_entry(const boost::json::value& entry, RequestSink& sink) {
    RequestSpec request{.method = text_at(entry, "/request/method"),
                        .path = as_literal(text_at(entry, "/request/url")),
                        .body = as_literal(body_of(entry))};
    for (const boost::json::value& header : list_at(entry, "/request/headers"))
        request.headers.push_back({text_at(header, "/name"), as_literal(text_at(header, "/value"))});
    if (request.find_header("cookie") == nullptr && !list_at(entry, "/request/cookies").empty())
        request.headers.push_back({"Cookie", "${COOKIE}"});
    if (const std::string type = text_at(entry, "/request/postData/mimeType");
        !type.empty() && !request.body.empty() && request.find_header("content-type") == nullptr)
        request.headers.push_back({"Content-Type", type});
    boost::system::error_code error;
    const boost::json::value* found = entry.find_pointer("/response/status", error);
    const int status = found == nullptr ? 200 : found->to_number<int>(error);
    const loadgen::Header* length = request.find_header("content-length");
    if (!is_method_name(request.method) || status <= 0) return sink.leave_out("that got no reply", 0);
    if (!text_at(entry, "/_fromCache").empty())
        return sink.leave_out("that the browser answered from its cache", 0);
    if (length != nullptr && length->value != "0" && request.body.empty())
        return sink.leave_out("whose bodies the file lacks", 0);
    sink.add({std::move(request), status});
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
    const std::string host = main_host(entries);
    for (const boost::json::value& entry : entries) {
        const std::string url = text_at(entry, "/request/url");
        if (!is_web_url(url)) {
            sink.leave_out("that were not HTTP", 0);
        } else if (host_of(url) != host) {
            sink.leave_out("to another host, " + host_of(url), 0);
        } else {
            add_entry(entry, sink);
        }
    }
}

}  // namespace layerbench
