#pragma once

#include <map>
#include <string>
#include <string_view>

namespace layerbench::loadgen {

/// The cookies of one user at one server. Each goes with every request, whatever its Path or Domain.
class CookieJar {
public:
    /// Takes in the value of a Set-Cookie header.
    void set(std::string_view header);

    /// The value of a Cookie header.
    [[nodiscard]] const std::string& header() const { return header_; }
    [[nodiscard]] const std::map<std::string, std::string>& cookies() const { return cookies_; }

private:
    std::map<std::string, std::string> cookies_;
    std::string header_;
};

}  // namespace layerbench::loadgen
