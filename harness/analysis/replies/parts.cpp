#include "harness/analysis/replies/parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <set>

#include "base/text.hpp"
#include "loadgen/content.hpp"

namespace layerbench {
namespace {

constexpr std::string_view header_part = "header ";

void add_json(const boost::json::value& value, const std::string& path, ReplyParts& parts) {
    std::string& text = parts[path.empty() ? "body" : "body's " + path];
    if (value.is_object()) {
        text = "{...}";
        for (const auto& member : value.get_object())
            add_json(member.value(), path + "/" + std::string{member.key()}, parts);
    } else if (value.is_array()) {
        text = "[...]";
        std::size_t index = 0;
        for (const auto& item : value.get_array())
            add_json(item, path + "/" + std::to_string(index++), parts);
    } else {
        text = value.is_double() ? fmt::format("{:#}", value.get_double()) : boost::json::serialize(value);
    }
}

/// Accept-Encoding comes and goes there with compression.
std::string varies_by(const std::string& value) {
    const std::string names = lowered(value);
    std::vector<std::string_view> kept = split(names, ", ");
    std::erase(kept, "accept-encoding");
    return fmt::to_string(fmt::join(kept, ", "));
}

}  // namespace

ReplyParts parts_of(const loadgen::Reply& reply, const Redact& redact) {
    static const std::set<std::string> packing{"connection",        "keep-alive",          "content-length",
                                               "transfer-encoding", "content-encoding",    "accept-ranges",
                                               "grpc-encoding",     "grpc-accept-encoding"};
    static const std::set<std::string> any_value{"date", "expires", "last-modified",
                                                 "etag", "server",  "server-timing"};
    ReplyParts parts;
    for (const loadgen::Header& header : reply.headers) {
        const std::string name = lowered(header.name);
        const std::string value = name == "vary" ? varies_by(header.value) : header.value;
        if (packing.contains(name) || (name == "vary" && value.empty())) continue;
        parts[std::string{header_part} + name] += any_value.contains(name) ? "" : redact(value);
    }
    const std::string body = redact(loadgen::text_of(reply));
    boost::system::error_code not_json;
    const boost::json::value document = boost::json::parse(body, not_json);
    document.is_structured() ? add_json(document, "", parts) : void(parts["body"] = body);
    return parts;
}

bool is_header_part(std::string_view name) {
    return name.starts_with(header_part);
}

std::string without_indices(std::string_view part) {
    std::string place;
    for (const std::string_view step : split(part, "/"))
        place.append(step.find_first_not_of("0123456789") == std::string_view::npos ? "*" : step).append("/");
    return place;
}

std::string_view next_word(std::string_view& text) {
    const auto* end = std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
    const std::string_view word = text.substr(0, std::max<std::size_t>(end - text.begin(), 1));
    text.remove_prefix(word.size());
    return word;
}

bool is_alphanumeric(std::string_view word) {
    return std::isalnum(static_cast<unsigned char>(word[0])) != 0;
}

bool has_digit(std::string_view text) {
    return text.find_first_of("0123456789") != std::string_view::npos;
}

std::map<std::string_view, std::size_t> word_counts(std::string_view text) {
    std::map<std::string_view, std::size_t> counts;
    while (!text.empty()) {
        if (const std::string_view word = next_word(text); is_alphanumeric(word)) ++counts[word];
    }
    return counts;
}

}  // namespace layerbench
