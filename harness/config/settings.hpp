#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "harness/model/profile.hpp"

// The settings that both a profile and the command line can give. Bad ones throw BadValue.
namespace layerbench {

inline constexpr Duration longest_time = 1h;
inline constexpr std::size_t max_body_mib = 16;

struct LoadSetting {
    std::string help;
    std::function<void(LoadSpec&, std::string_view)> set;
    /// Its key is under `[connection]`. A sweep leaves its name to a profile that has it as a `{NAME}`.
    bool is_of_connection = false;
};

/// By their key in `[load]`. The option is that key with hyphens.
const std::map<std::string, LoadSetting>& load_settings();

std::string option_for(const std::string& key);

std::string parse_method(std::string_view text);
std::string parse_path(std::string_view text);
/// It may also start with a `{name}`, such as a captured Location.
std::string parse_request_path(std::string_view text);
loadgen::Header parse_header(std::string_view name, std::string_view value);
/// `Transfer-Encoding: chunked` makes the body chunked.
void set_header(RequestSpec& request, std::string_view name, std::string_view value);

/// For a variable or a capture.
void check_placeholder_name(const std::string& name);

struct Url {
    loadgen::Endpoint endpoint;
    std::string authority;
    std::string path;  ///< Empty when the URL has none.
    std::string scheme = "http";
};

/// An http, https, ws or wss URL on this host's loopback, or unix: and a socket's path.
Url parse_url(std::string_view text);

}  // namespace layerbench
