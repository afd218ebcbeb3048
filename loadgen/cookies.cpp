#include "loadgen/cookies.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace layerbench::loadgen {
namespace {

/// Servers take a cookie back with an age of zero or less, or with a date in 1970.
bool takes_it_back(std::string_view attribute) {
    const std::string text = lowered(trimmed(attribute));
    return text == "max-age=0" || text.starts_with("max-age=-") ||
           (text.starts_with("expires=") && text.find("1970") != std::string::npos);
}

}  // namespace

void CookieJar::set(std::string_view header) {
    const auto parts = split(header, ";");
    const std::size_t equals = parts.empty() ? std::string_view::npos : parts[0].find('=');
    if (equals == std::string_view::npos) return;
    const std::string name{trimmed(parts[0].substr(0, equals))};
    if (std::any_of(parts.begin() + 1, parts.end(), takes_it_back)) {
        cookies_.erase(name);
    } else {
        cookies_[name] = trimmed(parts[0].substr(equals + 1));
    }
    header_.clear();
    for (const auto& [key, value] : cookies_)
        header_.append(header_.empty() ? "" : "; ").append(key).append("=").append(value);
}

}  // namespace layerbench::loadgen
