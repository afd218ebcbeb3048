#include "harness/import/templates.hpp"

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/model/credentials.hpp"
#include "harness/model/traffic.hpp"

namespace layerbench {
namespace {

// Values may name each other, in a circle too.
constexpr int deepest_template = 4;
constexpr std::size_t longest_filled_template = std::size_t{2} << 20;

/// `{{$processEnv TOKEN}}` and its like name the environment. `{{$aadToken}}` is a login. The others, such as
/// `{{$guid}}`, are new each time.
std::string dynamic_value(std::string_view name) {
    const std::vector<std::string_view> words = split(name, " .%");
    if (words.size() > 1 && lowered(words[0]).ends_with("env"))
        return "${" + environment_name(words[1]) + "}";
    return sense_of(words[0]) == NameSense::secret ? "${" + variable_called(words[0]) + "}" : "{seq}";
}

}  // namespace

std::string Templates::url(std::string_view written) const {
    written = trimmed(written);
    std::string whole = written_url(filled(written, true, 0));
    if (!written.starts_with("{{") || written.find("}}") == std::string_view::npos) return whole;
    // An address that is not set may end with its slash, as in {{baseUrl}}users/list.
    if (const std::size_t rest = whole.find('}') + 1; whole.starts_with('{') && rest > 0) {
        const std::string_view next = std::string_view{whole}.substr(rest, whole.find_first_of("/?") - rest);
        if (!next.empty() && std::isalnum(static_cast<unsigned char>(next[0])) != 0 &&
            next.find_first_of(".:") == std::string_view::npos)
            whole.insert(rest, "/");
    }
    // A shared file may say "your server here" in place of its address, which is dropped anyway.
    if (is_http_target(whole) || written.find("}}/") == std::string_view::npos) return whole;
    return written_url(filled(written.substr(written.find("}}/") + 2), true, 0));
}

std::string Templates::filled(std::string_view written, bool in_url, int depth) const {
    std::string result;
    while (result.size() < longest_filled_template) {
        const std::size_t end = written.find("}}", written.find("{{"));
        if (end == std::string_view::npos) break;
        const std::size_t start = written.rfind("{{", end);
        const std::string_view name = trimmed(written.substr(start + 2, end - start - 2));
        result += as_literal(written.substr(0, start));
        const auto found = values_.find(name);
        const bool is_known = found != values_.end() && !found->second.empty() && depth < deepest_template;
        const std::string value = is_known ? filled(found->second, in_url, depth + 1) : "";
        const bool is_filled_at_run_time = is_known && found->second.find("{{") != std::string::npos &&
                                           (value.find("${") != std::string::npos || value == "{seq}");
        const bool is_secret =
            is_known && !is_filled_at_run_time && !is_http_target(value) && secret_name(name, value);
        if (name.empty() || name.find('"') != std::string_view::npos) {
            result += as_literal(written.substr(start, end + 2 - start));
        } else if (name.starts_with('$')) {
            result += dynamic_value(name);
        } else if (is_known && !is_secret) {
            result += value;
        } else if (in_url && !is_secret && sense_of(name) != NameSense::secret) {
            result += "{" + lowered(environment_name(name)) + "}";
        } else {
            result += "${" + variable_called(name) + "}";
        }
        written.remove_prefix(end + 2);
    }
    return result + as_literal(written);
}

std::string encoded_around_placeholders(std::string_view text) {
    return with_literals_changed(text, [](std::string_view literal) {
        return replace_all(encoded(literal, loadgen::Encoding::url_part), "%7Bseq%7D", "{seq}");
    });
}

}  // namespace layerbench
