// The .http files of VS Code's REST Client, JetBrains' IDEs and Visual Studio.

#include <fmt/ranges.h>

#include <span>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/readers.hpp"
#include "harness/import/templates.hpp"
#include "harness/system/files.hpp"
#include "probe/header_text.hpp"

namespace layerbench {
namespace {

/// The lines between two ###, without their scripts.
struct HttpBlock {
    std::size_t first_line = 0;
    std::vector<std::string> head;  ///< The request line and the headers.
    std::vector<std::string> body;
    std::vector<std::pair<std::string, std::string>> variables;
    bool is_in_body = false;
};

bool is_http_comment(std::string_view line) {
    return line.starts_with('#') || line.starts_with("//");
}

std::vector<HttpBlock> read_http_blocks(ImportInput& input) {
    std::vector<HttpBlock> blocks(1);
    std::size_t bytes = 0;
    for (bool is_in_script = false; const auto written = input.next_line();) {
        require_utf8(*written, input.path(), input.line());
        if ((bytes += written->size() + 1) > max_document_mib << 20)
            input.refuse(
                fmt::format("the file is larger than the limit of {} MiB. Split it.", max_document_mib));
        const std::string_view line = trimmed(*written);
        HttpBlock& block = blocks.back();
        if (line.starts_with("###")) {
            if (!block.head.empty()) blocks.emplace_back();
            is_in_script = false;
        } else if (is_in_script || line.starts_with("> {%") || line.starts_with("< {%")) {
            is_in_script = line.find("%}") == std::string_view::npos;
        } else if (line.starts_with("> ") || line.starts_with(">> ") || line.starts_with(">>! ") ||
                   line.starts_with("<> ")) {
            continue;  // What is to be done with the reply.
        } else if (block.is_in_body) {
            block.body.emplace_back(*written);
        } else if (line.empty()) {
            block.is_in_body = !block.head.empty();
        } else if (const std::size_t equals = line.find('=');
                   line.starts_with('@') && equals != std::string_view::npos) {
            block.variables.emplace_back(trimmed(line.substr(1, equals - 1)),
                                         trimmed(line.substr(equals + 1)));
        } else if (block.head.size() == 1 && line.find_first_of("?&/") == 0 && !is_http_comment(line)) {
            block.head[0] = block.head[0].substr(0, block.head[0].rfind(" HTTP/")).append(line);
        } else if (!is_http_comment(line) && !(block.head.empty() && line.starts_with('<'))) {
            if (block.head.empty()) block.first_line = input.line();
            block.head.emplace_back(line);
        }
    }
    return blocks;
}

/// Throws UsageError if it names a file that is not there.
std::string http_body(std::span<const std::string> lines, const std::string& type, const Templates& templates,
                      const ImportInput& input) {
    const auto is_blank = [](const std::string& line) { return trimmed(line).empty(); };
    while (!lines.empty() && is_blank(lines.front())) lines = lines.subspan(1);
    while (!lines.empty() && (is_blank(lines.back()) || is_http_comment(lines.back())))
        lines = lines.first(lines.size() - 1);
    const bool is_form = type.find("x-www-form-urlencoded") != std::string::npos;
    std::vector<std::string> parts;
    for (const std::string& line : lines) {
        if (line.starts_with("< ") || line.starts_with("<@")) {
            const std::string saved =
                read_named_body(trimmed(std::string_view{line}.substr(line.find(' ') + 1)), input);
            parts.push_back(line[1] == '@' ? templates.text(replace_all(saved, "$${", "${")) : saved);
        } else {
            parts.push_back(templates.text(
                is_form ? replace_all(replace_all(trimmed(line), " = ", "="), " &", "&") : line));
        }
    }
    return type.starts_with("multipart/") ? fmt::format("{}\r\n", fmt::join(parts, "\r\n"))
                                          : fmt::to_string(fmt::join(parts, is_form ? "" : "\n"));
}

void add_http_block(const HttpBlock& block, const Templates& templates, const ImportInput& input,
                    RequestSink& sink) {
    std::string_view line = block.head.front();
    const std::string method = method_in(line.substr(0, line.find_first_of(" \t")));
    line.remove_prefix(method.size());
    RequestSpec request{.method = method.empty() ? "GET" : method,
                        .path = templates.url(line.substr(0, line.rfind(" HTTP/")))};
    if (method == "GRPC" || method == "GRAPHQL" || method == "WEBSOCKET" || method == "CURL" ||
        !is_http_target(request.path))
        return sink.leave_out("that are no plain HTTP requests", block.first_line);
    for (const std::string_view header : std::span{block.head}.subspan(1)) {
        const std::size_t colon = header.find(':');
        if (colon == std::string_view::npos || !probe::is_token(trimmed(header.substr(0, colon))))
            return sink.leave_out(
                "with a line that is no header, as where no blank line comes before the body",
                block.first_line);
        request.headers.push_back(
            {std::string{trimmed(header.substr(0, colon))}, templates.text(header.substr(colon + 1))});
    }
    if (request.find_header("x-request-type") != nullptr)
        return sink.leave_out("that are no plain HTTP requests", block.first_line);
    // The editors encode a user and a password that are written plainly.
    if (const loadgen::Header* login = request.find_header("authorization");
        login != nullptr && lowered(trimmed(login->value)).starts_with("basic ") &&
        trimmed(trimmed(login->value).substr(6)).find_first_of(": ") != std::string_view::npos)
        request.set_header({"Authorization", "Basic ${BASIC_AUTH}"});
    const loadgen::Header* type = request.find_header("content-type");
    try {
        request.body =
            http_body(block.body, type == nullptr ? "" : lowered(trimmed(type->value)), templates, input);
    } catch (const UsageError&) {
        return sink.leave_out("whose bodies are in files that are missing", block.first_line);
    }
    sink.add({.request = std::move(request), .line = block.first_line});
}

}  // namespace

void read_http_file(ImportInput& input, RequestSink& sink) {
    const std::vector<HttpBlock> blocks = read_http_blocks(input);
    // A variable has its latest value. Before the first is set, it has the file's last.
    Templates templates;
    const auto set_variables = [&](const HttpBlock& block) {
        for (const auto& [name, value] : block.variables) templates.set(name, value);
    };
    std::ranges::for_each(blocks, set_variables);
    for (const HttpBlock& block : blocks) {
        set_variables(block);
        if (!block.head.empty()) add_http_block(block, templates, input, sink);
    }
}

}  // namespace layerbench
