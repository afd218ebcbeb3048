#include "harness/import/seen_request.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/model/hiding.hpp"
#include "harness/model/multipart.hpp"
#include "probe/header_text.hpp"
#include "probe/text.hpp"

namespace layerbench {
namespace {

constexpr std::size_t longest_imported_target = 8192;
constexpr std::size_t largest_imported_body = std::size_t{1} << 20;

/// Values that differ within a request, such as a sender and a receiver, get variables that differ.
class NumberedVariables {
public:
    std::string operator()(const std::string& name, std::string_view secret) {
        auto& numbers = numbers_[name];
        const std::size_t number = numbers.emplace(secret, numbers.size() % most_of_a_name).first->second;
        return "${" + name + (number == 0 ? "" : "_" + std::to_string(number + 1)) + "}";
    }

private:
    static constexpr std::size_t most_of_a_name = 8;  ///< Each is one more to export.
    std::map<std::string, std::map<std::string, std::size_t>> numbers_;
};

/// These answer a challenge, or sign the time, so they hold for one request.
std::optional<std::string> passing_scheme_of(const RequestSpec& request) {
    const loadgen::Header* header = request.find_header("authorization");
    if (header == nullptr) return std::nullopt;
    const std::string_view value = trimmed(header->value);
    const std::string scheme = lowered(value.substr(0, value.find(' ')));
    if (scheme == "digest") return "digest";
    if (scheme == "ntlm") return "NTLM";
    if (scheme == "negotiate") return "Negotiate";
    if (scheme.starts_with("aws4-")) return "AWS's signed";
    return std::nullopt;
}

/// What the recording's own connection put there.
bool is_of_the_connection(const std::string& name, std::string_view value) {
    static const std::set<std::string_view> names{"content-length",
                                                  "transfer-encoding",
                                                  "te",
                                                  "expect",
                                                  "priority",
                                                  "upgrade",
                                                  "keep-alive",
                                                  "alt-used",
                                                  "dnt",
                                                  "http2-settings",
                                                  "upgrade-insecure-requests"};
    if (name == "connection") return lowered(value) != "keep-alive";
    return names.contains(name) || name.starts_with("sec-") || name.starts_with("proxy-");
}

/// What its page, cache or proxy did.
bool is_of_the_recording(const std::string& name) {
    return name == "referer" || name == "origin" || name == "forwarded" || name == "x-forwarded-host" ||
           name.starts_with("if-");
}

std::set<std::string> clean_headers(RequestSpec& request, const std::string& host,
                                    const StandIn& from_environment) {
    std::set<std::string> dropped;
    const bool is_preflight = request.find_header("access-control-request-method") != nullptr;
    for (loadgen::Header& header : std::exchange(request.headers, {})) {
        const std::string name = lowered(header.name);
        header.value = trimmed(header.value);
        if (name == "transfer-encoding") request.is_chunked = lowered(header.value) == "chunked";
        if (is_of_the_connection(name, header.value) || !probe::is_token(header.name)) continue;
        // Another Host than the URL's was chosen on purpose, to reach one site of several.
        if (name == "host" && !host.empty() && host_of("http://" + header.value) == host) continue;
        if (is_of_the_recording(name) && !(is_preflight && name == "origin")) {
            dropped.insert(name);
            continue;
        }
        if (const loadgen::Header* earlier = request.find_header(name);
            earlier != nullptr && earlier->value != header.value)
            header.value = earlier->value + (name == "cookie" ? "; " : ", ") + header.value;
        request.set_header(std::move(header));
    }
    for (loadgen::Header& header : request.headers)
        header.value = encoded(header_without_secrets(header, from_environment), loadgen::Encoding::header);
    return dropped;
}

}  // namespace

bool is_method_name(std::string_view word) {
    return word.size() >= 3 && word.size() <= 16 &&
           std::ranges::all_of(word, [](char c) { return c >= 'A' && c <= 'Z'; });
}

std::string method_in(std::string_view field) {
    std::string method{trimmed(field)};
    for (char& c : method) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    return is_method_name(method) ? method : "";
}

std::optional<std::string> why_unreplayable(const SeenRequest& seen) {
    const RequestSpec& request = seen.request;
    if (seen.status >= 400) return "that got a status of 400 or above";
    if (seen.status == 101 || request.find_header("sec-websocket-key") != nullptr)
        return "that opened a WebSocket";
    if (seen.status == 206 && request.find_header("range") == nullptr)
        return "that got part of a file (status 206), since the Range that they asked for is not recorded";
    if (const auto scheme = passing_scheme_of(request))
        return "with " + *scheme + " authentication, which cannot be replayed: use a token or a [[session]]";
    if (is_only_a_variable(request.path))
        return "whose whole URL is in a variable that the file does not set";
    if (may_hide_its_path(request.path)) return "whose path starts in a variable that the file does not set";
    if (request.path.size() > longest_imported_target) return "with a path of over 8 KiB";
    if (request.body.size() > largest_imported_body || probe::valid_utf8(request.body) != request.body)
        return "with a body that is not text, or over 1 MiB: name such a body in body_file";
    if (std::ranges::any_of(parts_of_form(request.body), [](const FormPartView& part) {
            return !part.file_name.empty() && part.content.empty();
        }))
        return "whose upload the file lacks, as browsers do not record one: name the body in body_file";
    return std::nullopt;
}

std::set<std::string> clean_request(RequestSpec& request) {
    const ImportedUrl url = imported_url(request.path).value_or(ImportedUrl{.target = "/"});
    if (url.has_user && request.find_header("authorization") == nullptr)
        request.set_header({"Authorization", "Basic ${BASIC_AUTH}"});
    const StandIn from_environment = NumberedVariables{};
    request.path = path_without_secrets(url.target, from_environment);
    if (!request.body.empty()) request.body = body_without_secrets(request.body, from_environment);
    return clean_headers(request, url.host, from_environment);
}

}  // namespace layerbench
