#include "harness/model/multipart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace layerbench {
namespace {

/// As browsers and curl write it.
std::string disposition_text(std::string_view text) {
    return replace_all(replace_all(replace_all(text, "\"", "%22"), "\r", "%0D"), "\n", "%0A");
}

std::string_view disposition_parameter(std::string_view head, std::string_view name) {
    for (std::string_view parameter : split(head, ";\r\n")) {
        parameter = trimmed(parameter);
        if (!parameter.starts_with(name) || !parameter.substr(name.size()).starts_with('=')) continue;
        const std::vector<std::string_view> value = split(parameter.substr(name.size() + 1), "\"");
        return value.empty() ? std::string_view{} : value.front();
    }
    return {};
}

}  // namespace

std::string multipart_body(const std::vector<FormPart>& parts, std::string_view boundary) {
    std::string body;
    for (const FormPart& part : parts) {
        body += fmt::format("--{}\r\nContent-Disposition: form-data; name=\"{}\"", boundary,
                            disposition_text(part.name));
        if (part.file_name) body += fmt::format("; filename=\"{}\"", disposition_text(*part.file_name));
        if (!part.type.empty()) body += "\r\nContent-Type: " + part.type;
        body += "\r\n\r\n" + part.content + "\r\n";
    }
    return body + fmt::format("--{}--\r\n", boundary);
}

std::vector<FormPartView> parts_of_form(std::string_view body) {
    std::vector<FormPartView> parts;
    if (!body.starts_with("--") || body.find("form-data") == std::string_view::npos) return parts;
    const std::string_view first_line = body.substr(0, body.find_first_of("\r\n"));
    body.remove_prefix(first_line.size());
    const std::string line_end = body.starts_with('\n') ? "\n" : "\r\n";
    const std::string delimiter = line_end + std::string{first_line};
    while (!body.empty() && !body.starts_with("--")) {
        const std::string_view part = body.substr(0, body.find(delimiter));
        const std::string_view head = part.substr(0, part.find(line_end + line_end));
        parts.push_back({disposition_parameter(head, "name"), disposition_parameter(head, "filename"),
                         part.substr(std::min(part.size(), head.size() + 2 * line_end.size()))});
        body.remove_prefix(std::min(body.size(), part.size() + delimiter.size()));
    }
    return parts;
}

}  // namespace layerbench
