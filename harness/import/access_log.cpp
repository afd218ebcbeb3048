// The common and combined log formats: HOST - USER [TIME] "METHOD TARGET PROTOCOL" STATUS BYTES ...

#include <charconv>

#include "base/text.hpp"
#include "harness/import/readers.hpp"

namespace layerbench {
namespace {

struct LogLine {
    std::string request;
    int status = 0;
};

/// nginx writes a quote as \x22, and Apache as \". Returns how many bytes of `text` the escape took.
std::size_t append_unescaped(std::string_view text, std::string& out) {
    unsigned char byte = 0;
    if (text.size() >= 4 && text[1] == 'x' &&
        std::from_chars(&text[2], text.data() + 4, byte, 16).ptr == text.data() + 4) {
        out += static_cast<char>(byte);
        return 4;
    }
    out += text.substr(1, 1);
    return std::min<std::size_t>(2, text.size());
}

std::optional<LogLine> parse_log_line(std::string_view text) {
    const std::size_t start = text.find("] \"");
    if (start == std::string_view::npos) return std::nullopt;
    text.remove_prefix(start + 3);
    LogLine line;
    while (!text.starts_with('"')) {
        const std::size_t special = text.find_first_of("\"\\");
        if (special == std::string_view::npos) return std::nullopt;
        line.request += text.substr(0, special);
        text.remove_prefix(special);
        if (text.starts_with('\\')) text.remove_prefix(append_unescaped(text, line.request));
    }
    text = trimmed(text.substr(1));
    std::from_chars(text.data(), text.data() + text.size(), line.status);
    return line.status >= 100 || text.starts_with("000") ? std::optional{std::move(line)} : std::nullopt;
}

void add_logged(const LogLine& logged, std::size_t line, RequestSink& sink) {
    const std::string_view request = logged.request;
    const std::string method{request.substr(0, request.find(' '))};
    std::string_view target = trimmed(request.substr(method.size()));
    target = target.substr(0, target.rfind(" HTTP/"));
    if (!is_method_name(method) || method == "CONNECT" || !is_http_target(target))
        return sink.leave_out("that were no HTTP requests for a path", line);
    if (method == "DELETE") return sink.leave_out("with DELETE, since what they deleted is gone", line);
    if (method != "GET" && method != "HEAD" && method != "OPTIONS")
        return sink.leave_out("with " + method + ", since a log holds no bodies", line);
    sink.add({{.method = method, .path = as_literal(target)}, logged.status, line});
}

}  // namespace

void read_access_log(ImportInput& input, RequestSink& sink) {
    std::size_t understood = 0;
    std::size_t others = 0;
    std::size_t first_other = 0;
    while (const auto text = input.next_line()) {
        if (trimmed(*text).empty() || text->starts_with('#')) continue;
        if (const auto logged = parse_log_line(*text)) {
            ++understood;
            add_logged(*logged, input.line(), sink);
        } else {
            // Rotation cuts a line short, and a container's log has error messages in between.
            if (others++ == 0) first_other = input.line();
            sink.leave_out("on lines that are cut short, or in another format", input.line());
        }
    }
    if (others <= understood) return;
    input.refuse(
        R"(this is not in the common or combined log format, as in: 10.0.0.1 - - [10/Oct/2025:13:55:36 +0000] "GET / HTTP/1.1" 200 512. )"
        "Cut the paths out into a list, or name another format with --format.",
        first_other);
}

}  // namespace layerbench
