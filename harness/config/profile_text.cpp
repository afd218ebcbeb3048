#include "harness/config/profile_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/model/escaping.hpp"

namespace layerbench {

namespace {

/// JSON is easier to read between single quotes.
std::string readable(const std::string& text) {
    const bool is_plain = text.find_first_of("'\n\t") == std::string::npos && printable(text) == text;
    return is_plain && text.find('"') != std::string::npos ? "'" + text + "'" : toml_string(text);
}

}  // namespace

std::string header_lines(const std::vector<loadgen::Header>& headers) {
    constexpr std::size_t longest_line = 100;
    if (headers.empty()) return {};
    std::vector<std::string> pairs;
    pairs.reserve(headers.size());
    for (const auto& [name, value] : headers) pairs.push_back(toml_key(name) + " = " + readable(value));
    std::string line = fmt::format("headers = {{ {} }}\n", fmt::join(pairs, ", "));
    return line.size() <= longest_line ? line : fmt::format("headers.{}\n", fmt::join(pairs, "\nheaders."));
}

std::string request_lines(const RequestSpec& request) {
    std::string text;
    if (request.method != "GET" || !request.body.empty())
        text += "method = " + toml_string(request.method) + "\n";
    text += "path = " + toml_string(request.path) + "\n" + header_lines(request.headers);
    if (!request.body.empty()) text += "body = " + readable(request.body) + "\n";
    if (request.is_chunked) text += "chunked = true\n";
    return text;
}

}  // namespace layerbench
