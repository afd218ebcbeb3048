#include "loadgen/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/grammar/vchars.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "loadgen/url.hpp"

namespace layerbench::loadgen {
namespace {

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

using Characters = boost::urls::grammar::lut_chars;

constexpr Characters sendable_in_url = Characters{boost::urls::grammar::vchars} - '%';
constexpr Characters sendable_in_header =
    Characters{[](char c) { return (static_cast<unsigned char>(c) >= ' ' && c != 0x7f) || c == '\t'; }} - '%';

void append_with_percents(std::string& out, std::string_view value, const Characters& kept) {
    boost::urls::encode(value, kept, {}, boost::urls::string_token::append_to(out));
}

/// The escapes that it has already stay. Boost.URL would encode their percent signs.
void append_with_more_percents(std::string& out, std::string_view value, const Characters& kept) {
    for (std::size_t sign = 0; (sign = value.find('%')) != std::string_view::npos;) {
        append_with_percents(out, value.substr(0, sign), kept);
        out += '%';
        value.remove_prefix(sign + 1);
    }
    append_with_percents(out, value, kept);
}

void append_url(std::string& out, std::string_view url) {
    const std::string_view target = UrlParts{url}.target;
    if (!target.starts_with('/')) out += '/';
    append_with_more_percents(out, target, sendable_in_url);
}

void append_json_string(std::string& out, std::string_view value) {
    for (const char c : value) {
        if (c == '"' || c == '\\') out += '\\';
        if (static_cast<unsigned char>(c) >= ' ') {
            out += c;
        } else {
            fmt::format_to(std::back_inserter(out), "\\u{:04x}", static_cast<int>(c));
        }
    }
}

bool is_json(std::string_view value) {
    if (value.empty()) return false;
    if (std::ranges::all_of(value, is_digit)) return value.size() == 1 || value.front() != '0';
    if (value == "true" || value == "false" || value == "null") return true;
    if (value.find_first_of("{[-0123456789") != 0) return false;
    boost::system::error_code error;
    boost::json::parse(value, error);
    return !error;
}

void append_xml(std::string& out, std::string_view value) {
    for (const char c : value) {
        switch (c) {
            case '&': out += "&amp;"; break;
            case '<': out += "&lt;"; break;
            case '>': out += "&gt;"; break;
            case '"': out += "&quot;"; break;
            case '\'': out += "&#39;"; break;
            default: out += c;
        }
    }
}

}  // namespace

void append_encoded(std::string& out, std::string_view value, Encoding encoding) {
    switch (encoding) {
        case Encoding::none: out += value; return;
        case Encoding::url_part: return append_with_percents(out, value, boost::urls::unreserved_chars);
        case Encoding::url_text: return append_with_more_percents(out, value, sendable_in_url);
        case Encoding::url: return append_url(out, value);
        case Encoding::header: return append_with_more_percents(out, value, sendable_in_header);
        case Encoding::json_string: return append_json_string(out, value);
        case Encoding::json_value:
            if (is_json(value)) return append_encoded(out, value, Encoding::none);
            out += '"';
            append_json_string(out, value);
            out += '"';
            return;
        case Encoding::xml: return append_xml(out, value);
    }
}

std::string encoded(std::string_view value, Encoding encoding) {
    std::string out;
    append_encoded(out, value, encoding);
    return out;
}

}  // namespace layerbench::loadgen
