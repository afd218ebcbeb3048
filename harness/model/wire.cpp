#include "harness/model/wire.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_head_bytes = 60'000;

/// Percent-encodes what cannot stand in a request line, and leaves the user's own escapes alone.
std::string encode_path(std::string_view text) {
    std::string encoded;
    for (const unsigned char c : text) {
        encoded += c <= ' ' || c >= 0x7f ? fmt::format("%{:02X}", c) : std::string(1, static_cast<char>(c));
    }
    return encoded;
}

/// The NAME of the `${NAME}` that `text` starts with, or nothing.
std::string_view variable_at(std::string_view text) {
    if (!text.starts_with("${")) return {};
    const std::size_t end =
        text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_", 2);
    return end != std::string_view::npos && text[end] == '}' ? text.substr(2, end - 2) : std::string_view{};
}

enum class Part { path, header, body };

void append(std::string_view text, Part part, Secrets& secrets, loadgen::Request& out) {
    const auto add = [&](std::string_view bytes) {
        out.bytes += part == Part::path ? encode_path(bytes) : bytes;
    };
    while (!text.empty()) {
        std::size_t used = 0;
        if (text.starts_with("$${")) {
            add("${");
            used = 3;
        } else if (const std::string name{variable_at(text)}; !name.empty()) {
            const std::string& value = secrets.look_up(name);
            if (part != Part::body && value.find_first_of("\r\n") != std::string::npos) {
                throw UsageError{
                    fmt::format("${{{}}} holds a line break, which only a body may. Remove it.", name)};
            }
            add(value);
            used = name.size() + 3;
        } else if (text.starts_with("{seq}")) {
            out.sequence_offsets.push_back(out.bytes.size());
            out.bytes.append(loadgen::sequence_digits, '0');
            used = 5;
        } else {
            used = std::min(text.size(), text.find_first_of("${", 1));
            add(text.substr(0, used));
        }
        text.remove_prefix(used);
    }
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

std::string Secrets::redact(std::string_view text) const {
    // Longest first, since one value may hold another.
    std::multimap<std::size_t, std::pair<std::string, std::string>, std::greater<>> forms;
    for (const auto& [name, value] : values_) {
        for (const std::string& form : {value, encode_path(value), std::string{trimmed(value)}}) {
            forms.emplace(form.size(), std::pair{form, "${" + name + "}"});
        }
    }
    std::string redacted{text};
    for (const auto& [length, form] : forms) redacted = replace_all(redacted, form.first, form.second);
    return redacted;
}

std::string Secrets::redact_cut(std::string_view text) const {
    constexpr std::size_t least_telling = 4;
    std::string redacted = redact(text);
    for (const auto& [name, value] : values_) {
        for (const std::string& form : {value, encode_path(value)}) {
            for (std::size_t length = std::min(form.size(), redacted.size()); length >= least_telling;
                 --length) {
                if (redacted.ends_with(std::string_view{form}.substr(0, length)))
                    return redacted.substr(0, redacted.size() - length) + "${" + name + "}";
            }
        }
    }
    return redacted;
}

loadgen::Request to_wire(const RequestSpec& request, Secrets& secrets) {
    loadgen::Request body;
    if (request.body_is_literal) {
        body.bytes = request.body;
    } else {
        append(request.body, Part::body, secrets, body);
    }

    loadgen::Request wire{.bytes = request.method + " "};
    append(request.path, Part::path, secrets, wire);
    wire.bytes += " HTTP/1.1\r\n";
    // No port in it, so that every server gets the very same bytes.
    if (std::ranges::none_of(request.headers,
                             [](const auto& header) { return lowered(header.name) == "host"; })) {
        wire.bytes += "Host: localhost\r\n";
    }
    for (const loadgen::Header& header : request.headers) {
        wire.bytes += header.name + ": ";
        append(header.value, Part::header, secrets, wire);
        wire.bytes += "\r\n";
    }
    if (!body.bytes.empty() || request.method == "POST" || request.method == "PUT" ||
        request.method == "PATCH") {
        wire.bytes += fmt::format("Content-Length: {}\r\n", body.bytes.size());
    }
    wire.bytes += "\r\n";
    if (wire.bytes.size() > max_head_bytes) {
        throw UsageError{fmt::format(
            "the request's path and headers pass the limit of {} bytes. Shorten them.", max_head_bytes)};
    }
    for (const std::size_t offset : body.sequence_offsets)
        wire.sequence_offsets.push_back(wire.bytes.size() + offset);
    wire.bytes += body.bytes;
    return wire;
}

}  // namespace layerbench
