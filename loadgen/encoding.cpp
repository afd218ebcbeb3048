#include "loadgen/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>

namespace layerbench::loadgen {
namespace {

bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_unreserved(unsigned char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '_' || c == '.' || c == '~';
}

template <typename Keeps>
void append_with_percents(std::string& out, std::string_view value, Keeps keeps) {
    constexpr std::string_view hex = "0123456789ABCDEF";
    for (const unsigned char c : value) {
        if (keeps(c)) {
            out += static_cast<char>(c);
        } else {
            out += {'%', hex[c >> 4], hex[c & 15]};
        }
    }
}

void append_url_text(std::string& out, std::string_view value) {
    append_with_percents(out, value, [](unsigned char c) { return c > ' ' && c < 0x7f; });
}

void append_url(std::string& out, std::string_view url) {
    url = url.substr(0, url.find('#'));
    if (const std::size_t slashes = url.find("://"); slashes < url.find_first_of("/?"))
        url.remove_prefix(std::min(url.size(), url.find_first_of("/?", slashes + 3)));
    if (!url.starts_with('/')) out += '/';
    append_url_text(out, url);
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
        case Encoding::url_part: return append_with_percents(out, value, is_unreserved);
        case Encoding::url_text: return append_url_text(out, value);
        case Encoding::url: return append_url(out, value);
        case Encoding::header:
            return append_with_percents(out, value,
                                        [](unsigned char c) { return (c >= ' ' && c != 0x7f) || c == '\t'; });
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
