// A server's log of requests, one to a line.

#include <algorithm>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/log_lines.hpp"
#include "harness/import/readers.hpp"

namespace layerbench {
namespace {

void add_logged(const LogLine& logged, std::size_t line, RequestSink& sink) {
    const std::string method = method_in(logged.method);
    std::string url = recorded_url(trimmed(logged.target));
    if (method.empty() || method == "CONNECT" || !is_http_target(url))
        return sink.leave_out("that were no HTTP requests for a path", line);
    if (method == "DELETE") return sink.leave_out("with DELETE, since what they deleted is gone", line);
    if (method != "GET" && method != "HEAD" && method != "OPTIONS")
        return sink.leave_out("with " + method + ", since a log holds no bodies", line);
    sink.add({{.method = method, .path = std::move(url)}, logged.status.value_or(0), line});
}

}  // namespace

void read_access_log(ImportInput& input, RequestSink& sink) {
    // An application may log each request twice: as it comes, and with its status.
    const bool has_statuses = std::ranges::any_of(split(input.ahead(), "\r\n"), [](std::string_view text) {
        return parse_log_line(text).value_or(LogLine{}).status.has_value();
    });
    std::vector<std::string> columns;
    std::size_t understood = 0;
    std::size_t others = 0;
    std::size_t first_other = 0;
    while (const auto text = input.next_line()) {
        if (text->starts_with(fields_directive)) {
            const std::vector<std::string_view> names = split(text->substr(fields_directive.size()), " \t");
            columns.assign(names.begin(), names.end());
        }
        if (trimmed(*text).empty() || text->starts_with('#')) continue;
        const auto logged = columns.empty() ? parse_log_line(*text) : parse_log_columns(*text, columns);
        if (!logged) {
            // Rotation cuts a line short, and a container's log has error messages in between.
            if (others++ == 0) first_other = input.line();
            sink.leave_out("on lines that are cut short, or in another format", input.line());
            continue;
        }
        ++understood;
        if (logged->method.empty() || (has_statuses && !logged->status)) {
            sink.leave_out("on lines that lack a method, a path or a status", input.line());
        } else {
            add_logged(*logged, input.line(), sink);
        }
    }
    if (others <= 3 * understood) return;  // A proxy logs each failed handshake too.
    input.refuse(
        R"(this is no log of HAProxy, ALB or IIS, not JSON or LTSV, nor in the common or combined log format, as in: 10.0.0.1 - - [10/Oct/2025:13:55:36 +0000] "GET / HTTP/1.1" 200 512. )"
        "Cut the paths out into a list, or name another format with --format.",
        first_other);
}

}  // namespace layerbench
