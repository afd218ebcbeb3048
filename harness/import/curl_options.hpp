#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace layerbench {

/// A command is sound, but its request cannot be known or sent. The text is as `leave_out` takes it.
class Unreplayable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct CurlOption {
    std::string name;  ///< The long one, without its hyphens. A word that stands alone is a `url`.
    std::string value;
};

/// Throws Unreplayable for an option that it does not know, since the next word may be its value. Throws
/// BadValue if the last lacks its value.
std::vector<CurlOption> curl_options(std::span<const std::string> words);

/// The URLs that curl makes of one with `{a,b}` or `[1-9]`, and without its backslashes before brackets. A
/// `{name}` stays, and so do brackets that hold no range. Throws Unreplayable if they are too many.
std::vector<std::string> expanded_urls(std::string_view url);

}  // namespace layerbench
