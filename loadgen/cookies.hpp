#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench::loadgen {

/// In milliseconds, which reach the year 9999 as nanoseconds do not.
using CookieTime = std::chrono::sys_time<std::chrono::milliseconds>;

CookieTime cookie_time_now();

/// The value of an Expires attribute, read by the rules of RFC 6265, section 5.1.1.
std::optional<CookieTime> parse_cookie_date(std::string_view text);

/// The cookies of one user at one server. Each goes with every request until it expires, whatever its Path or
/// Domain.
class CookieJar {
public:
    /// Takes in the value of a Set-Cookie header.
    void set(std::string_view header, CookieTime now = cookie_time_now());

    /// Appends `lead` and then the cookies, as a Cookie header lists them. Returns whether there were any.
    bool write(std::string_view lead, std::string& out, CookieTime now = cookie_time_now()) const;

    [[nodiscard]] std::vector<std::string> values() const;

private:
    struct Cookie {
        std::string value;
        CookieTime expiry;
    };

    std::map<std::string, Cookie> cookies_;
};

}  // namespace layerbench::loadgen
