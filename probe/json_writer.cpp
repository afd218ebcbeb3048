#include "json_writer.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "text.hpp"

namespace layerbench::probe {

std::string digits_of(double value) {
    std::array<char, 32> digits{};
    const bool whole = std::abs(value) < 1e15 && value == std::trunc(value);
    const auto style = whole ? std::chars_format::fixed : std::chars_format::general;
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, style).ptr};
}

Json::Json(double value) : text_{std::isfinite(value) ? digits_of(value) : "null"} {}

Json::Json(const std::string& value) : text_{"\""} {
    for (const char c : valid_utf8(value)) {
        if (static_cast<unsigned char>(c) < 0x20) {
            text_ += c < 0x10 ? "\\u000" : "\\u001";
            text_ += "0123456789abcdef"[c % 16];
            continue;
        }
        if (c == '"' || c == '\\') text_ += '\\';
        text_ += c;
    }
    text_ += '"';
}

Json::Json(const Durations& durations) {
    std::vector<Json> buckets;
    buckets.reserve(durations.buckets.size());
    for (const auto& [least, count] : durations.buckets) buckets.push_back(array({least, count}));
    *this = object({{"count", durations.count},
                    {"min_ns", durations.min()},
                    {"mean_ns", durations.mean()},
                    {"max_ns", durations.max()},
                    {"deviation_ns", durations.deviation()},
                    {"p50_ns", durations.percentile(50)},
                    {"p90_ns", durations.percentile(90)},
                    {"p95_ns", durations.percentile(95)},
                    {"p99_ns", durations.percentile(99)},
                    {"sum_ns", durations.sum_ns},
                    {"sum_of_squares", durations.sum_of_squares},
                    {"buckets", array(buckets)}});
}

Json Json::object(const Members& members) {
    Json json;
    for (const auto& [key, value] : members) {
        json.text_ += (json.text_.empty() ? "" : ",") + Json{key}.text_ + ":" + value.text_;
    }
    json.text_ = "{" + json.text_ + "}";
    return json;
}

Json Json::array(const std::vector<Json>& items) {
    Json json;
    for (const Json& item : items) json.text_ += (json.text_.empty() ? "" : ",") + item.text_;
    json.text_ = "[" + json.text_ + "]";
    return json;
}

}  // namespace layerbench::probe
