#include "harness/config/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

constexpr double usual_error_share = 0.01;

double parse_percentile(const std::string& name) try {
    return parse_number(name == "p999" ? "99.9" : name.substr(1), 50, 99.99);
} catch (const BadValue&) {
    throw BadValue{"must be on a percentile from p50 to p99.99"};
}

Limit parse_limit(std::string_view text) {
    const std::string plain = replace_all(replace_all(lowered(text), "≤", "<"), "<=", "<");
    const std::size_t sign = plain.find('<');
    const std::string name{trimmed(plain.substr(0, sign))};
    if (sign == std::string::npos)
        throw BadValue{"must have a < in it, and so needs quotes: 'p99<10ms' or 'errors<0.1%'"};
    const std::string bound{trimmed(plain.substr(sign + 1))};
    if (name == "errors") return {parse_percent(bound, 0.0001, 99)};
    if (!name.starts_with('p')) throw BadValue{"must be on a percentile, such as p99, or on errors"};
    const double percent = parse_percentile(name);
    if (bound.empty() || bound.back() != 's') throw BadValue{"needs a unit, as in 500us, 10ms or 1s"};
    return {std::round((100 - percent) * 1e4) / 1e6, in_us(parse_duration(bound, 10us, 60s))};
}

}  // namespace

std::vector<Limit> parse_limits(const std::vector<std::string>& texts) {
    std::vector<Limit> limits;
    for (const std::string& list : texts) {
        for (const std::string_view text : split(list, ",")) {
            try {
                limits.push_back(parse_limit(text));
            } catch (const BadValue& bad) {
                throw BadValue{fmt::format("'{}' {}", trimmed(text), bad.what())};
            }
        }
    }
    if (limits.empty()) throw BadValue{"is needed, to say what must hold: for example, --limit 'p99<10ms'"};
    if (std::ranges::all_of(limits, [](const Limit& limit) { return limit.latency_us.has_value(); }))
        limits.push_back({usual_error_share});
    return limits;
}

}  // namespace layerbench
