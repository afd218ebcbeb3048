#include "loadgen/cookies.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "loadgen/reply_parser.hpp"

namespace layerbench::loadgen {
namespace {

constexpr std::string_view date_delimiters = "\t !\"#$%&'()*+,-./;<=>?@[\\]^_`{|}~";
constexpr std::string_view decimal_digits = "0123456789";

/// Takes a number off the front of `token`, if it has so many digits.
std::optional<int> take_digits(std::string_view& token, std::size_t fewest, std::size_t most) {
    const std::size_t size = std::min(token.find_first_not_of(decimal_digits), token.size());
    if (size < fewest || size > most) return std::nullopt;
    int value = 0;
    std::from_chars(token.data(), token.data() + size, value);
    token.remove_prefix(size);
    return value;
}

std::optional<int> leading_number(std::string_view token, std::size_t fewest, std::size_t most) {
    return take_digits(token, fewest, most);
}

/// Hours, minutes and seconds.
std::optional<std::array<int, 3>> leading_time(std::string_view token) {
    std::array<int, 3> fields{};
    for (std::size_t i = 0; i < fields.size(); ++i) {
        const auto field = take_digits(token, 1, 2);
        if (!field) return std::nullopt;
        fields[i] = *field;
        if (i + 1 == fields.size()) break;
        if (!token.starts_with(':')) return std::nullopt;
        token.remove_prefix(1);
    }
    return fields;
}

std::optional<unsigned> leading_month(std::string_view token) {
    constexpr std::string_view names = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (std::size_t at = 0; at < names.size(); at += 3) {
        if (equal_ignoring_case(token.substr(0, 3), names.substr(at, 3))) return at / 3 + 1;
    }
    return std::nullopt;
}

std::optional<CookieTime> expiry_by_age(std::string_view age, CookieTime now) {
    const std::string_view digits = age.substr(age.starts_with('-') ? 1 : 0);
    if (digits.empty() || digits.find_first_not_of(decimal_digits) != std::string_view::npos)
        return std::nullopt;
    if (age.starts_with('-')) return CookieTime::min();
    std::uint32_t whole_seconds = UINT32_MAX;  // It stays so if the age is greater.
    std::from_chars(digits.data(), digits.data() + digits.size(), whole_seconds);
    return now + std::chrono::seconds{whole_seconds};
}

/// The two sides of the first `=`. Without one, all is the name.
std::pair<std::string_view, std::string_view> name_and_value(std::string_view text) {
    const std::size_t equals = std::min(text.find('='), text.size());
    return {trimmed(text.substr(0, equals)), trimmed(text.substr(std::min(equals + 1, text.size())))};
}

/// Max-Age goes before Expires, and the last valid one of each counts.
CookieTime expiry_in(std::string_view attributes, CookieTime now) {
    std::optional<CookieTime> by_age;
    std::optional<CookieTime> by_date;
    for (const std::string_view attribute : split(attributes, ";")) {
        const auto [name, value] = name_and_value(attribute);
        if (equal_ignoring_case(name, "max-age")) {
            if (const auto expiry = expiry_by_age(value, now)) by_age = expiry;
        } else if (equal_ignoring_case(name, "expires")) {
            if (const auto expiry = parse_cookie_date(value)) by_date = expiry;
        }
    }
    return by_age.value_or(by_date.value_or(CookieTime::max()));
}

}  // namespace

CookieTime cookie_time_now() {
    return std::chrono::floor<CookieTime::duration>(std::chrono::system_clock::now());
}

std::optional<CookieTime> parse_cookie_date(std::string_view text) {
    std::optional<std::array<int, 3>> time;
    std::optional<int> day;
    std::optional<unsigned> month;
    std::optional<int> year;
    const auto fill = [](auto& field, auto found) { return !field && (field = found).has_value(); };
    for (const std::string_view token : split(text, date_delimiters)) {
        if (!fill(time, leading_time(token)) && !fill(day, leading_number(token, 1, 2)) &&
            !fill(month, leading_month(token)))
            fill(year, leading_number(token, 2, 4));
    }
    if (!time || !day || !month || !year) return std::nullopt;
    if (*year < 100) *year += *year < 70 ? 2000 : 1900;
    const auto date = std::chrono::year{*year} / std::chrono::month{*month} / *day;
    const auto [hour, minute, second] = *time;
    if (!date.ok() || *year < 1601 || hour > 23 || minute > 59 || second > 59) return std::nullopt;
    return std::chrono::sys_days{date} + std::chrono::seconds{(hour * 60 + minute) * 60 + second};
}

void CookieJar::set(std::string_view header, CookieTime now) {
    const std::string_view pair = header.substr(0, header.find(';'));
    const auto [name, value] = name_and_value(pair);
    if (name.empty() || pair.find('=') == std::string_view::npos) return;
    cookies_[std::string{name}] = {std::string{value}, expiry_in(header.substr(pair.size()), now)};
    std::erase_if(cookies_, [now](const auto& named) { return named.second.expiry <= now; });
}

bool CookieJar::write(std::string_view lead, std::string& out, CookieTime now) const {
    const std::size_t start = out.size();
    for (const auto& [name, cookie] : cookies_) {
        if (cookie.expiry > now)
            out.append(out.size() == start ? lead : "; ").append(name).append("=").append(cookie.value);
    }
    return out.size() > start;
}

std::vector<std::string> CookieJar::values() const {
    std::vector<std::string> all;
    all.reserve(cookies_.size());
    for (const auto& [name, cookie] : cookies_) all.push_back(cookie.value);
    return all;
}

}  // namespace layerbench::loadgen
