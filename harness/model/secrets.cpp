#include "harness/model/secrets.hpp"

#include <fmt/format.h>

#include <vector>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "loadgen/encoding.hpp"

namespace layerbench {
namespace {

/// The ways in which a value may have been sent, and so may come back.
std::vector<std::string> forms_of(const std::string& value) {
    using loadgen::Encoding;
    return {value, encoded(value, Encoding::url_text), encoded(value, Encoding::url_part),
            encoded(value, Encoding::json_string), std::string{trimmed(value)}};
}

}  // namespace

const std::string& Secrets::look_up(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) {
        throw UsageError{
            fmt::format("the request uses ${{{0}}}, which is not set. Export {0}, or write $${{{0}}} to "
                        "send it as it stands.",
                        name)};
    }
    return values_[name] = value;
}

void Secrets::add_captured(const std::vector<std::string>& values) {
    constexpr std::size_t shortest_hidden = 6;
    for (const std::string& value : values) {
        if (value.size() >= shortest_hidden) captured_.insert(value);
    }
}

std::string Secrets::redact(std::string_view text) const {
    // Longest first, since one value may hold another.
    std::multimap<std::size_t, std::pair<std::string, std::string>, std::greater<>> forms;
    for (const auto& [name, value] : values_) {
        for (const std::string& form : forms_of(value)) {
            forms.emplace(form.size(), std::pair{form, "${" + name + "}"});
        }
    }
    for (const std::string& value : captured_) {
        for (const std::string& form : forms_of(value)) forms.emplace(form.size(), std::pair{form, "***"});
    }
    std::string redacted{text};
    for (const auto& [length, form] : forms) redacted = replace_all(redacted, form.first, form.second);
    return redacted;
}

std::string Secrets::redact_cut(std::string_view text) const {
    constexpr std::size_t least_telling = 4;
    std::string redacted = redact(text);
    for (const auto& [name, value] : values_) {
        for (const std::string& form : forms_of(value)) {
            for (std::size_t length = std::min(form.size(), redacted.size()); length >= least_telling;
                 --length) {
                if (redacted.ends_with(std::string_view{form}.substr(0, length)))
                    return redacted.substr(0, redacted.size() - length) + "${" + name + "}";
            }
        }
    }
    return redacted;
}

}  // namespace layerbench
