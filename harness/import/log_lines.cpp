#include "harness/import/log_lines.hpp"

#include <boost/json/parse.hpp>
#include <charconv>
#include <map>

#include "base/text.hpp"

namespace layerbench {
namespace {

/// From `GET /items HTTP/1.1`, or whatever a client sent in its place.
LogLine from_request_line(std::string_view request) {
    const std::string_view method = request.substr(0, request.find(' '));
    const std::string_view target = trimmed(request.substr(method.size()));
    return {method.empty() ? "-" : std::string{method},
            std::string{target.substr(0, target.rfind(" HTTP/"))}};
}

std::optional<int> logged_status(std::string_view text) {
    int status = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), status).ptr;
    return end - text.data() == 3 ? std::optional{status} : std::nullopt;
}

/// nginx writes a quote as \x22, and Apache as \". It reads up to a quote that is not escaped.
std::string take_unescaped(std::string_view& text) {
    std::string plain;
    for (;;) {
        const std::string_view run = {
            text.begin(), std::ranges::find_if(text, [](char c) { return c == '"' || c == '\\'; })};
        plain += run;
        text.remove_prefix(run.size());
        if (text.size() < 2 || text[0] == '"') return plain;
        unsigned char byte = 0;
        const bool is_hex = text.size() >= 4 && text[1] == 'x' &&
                            std::from_chars(&text[2], text.data() + 4, byte, 16).ptr == text.data() + 4;
        plain += is_hex ? static_cast<char>(byte) : text[1];
        text.remove_prefix(is_hex ? 4 : 2);
    }
}

/// HOST - USER [TIME] "METHOD TARGET PROTOCOL" STATUS BYTES ...
std::optional<LogLine> parse_common_line(std::string_view text) {
    const std::size_t start = text.find("] \"");
    if (start == std::string_view::npos) return std::nullopt;
    text.remove_prefix(start + 3);
    LogLine line = from_request_line(take_unescaped(text));
    if (text.starts_with('"')) line.status = logged_status(trimmed(text.substr(1)));
    return line.status ? std::optional{std::move(line)} : std::nullopt;
}

/// A proxy puts the status before the request, which is its first quoted field.
///   HAProxy:  ... [TIME] FRONTEND BACKEND/SERVER 0/0/1/3/4 STATUS BYTES ... {HEADERS} "REQUEST"
///   ELB, ALB: [TYPE] TIME BALANCER CLIENT TARGET 0.001 0.002 0.000 STATUS TARGET_STATUS IN OUT "REQUEST" ...
std::optional<LogLine> parse_proxy_line(std::string_view text) {
    const std::size_t quote = text.find(" \"");
    if (quote == std::string_view::npos) return std::nullopt;
    const std::vector<std::string_view> fields = split(text.substr(0, quote), " ");
    const auto is_timers = [](std::string_view field) {
        return std::ranges::count(field, '/') == 4 &&
               field.find_first_not_of("0123456789/+-") == std::string_view::npos;
    };
    const auto timers = std::ranges::find_if(fields, is_timers);
    const bool is_balancers = fields.size() >= 11 && fields.end()[-11].ends_with('Z');
    if (!is_balancers && fields.end() - timers < 2) return std::nullopt;
    const std::string_view status = is_balancers ? fields.end()[-4] : timers[1];
    text.remove_prefix(quote + 2);
    LogLine line = from_request_line(take_unescaped(text));
    if (!text.starts_with('"')) return std::nullopt;
    line.status = logged_status(status);
    return line;
}

/// The values of a line that labels them. Each server has its own spelling, so only letters count.
class LabelledValues {
public:
    void add(std::string_view label, std::string value) {
        std::string letters = lowered(label);
        std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
        if (!value.empty() && value != "-") values_.try_emplace(letters, std::move(value));
    }

    /// An outer member goes before an inner one of the same name.
    void add_members(const boost::json::object& object) {
        for (const auto& member : object) {
            if (member.value().is_string()) add(member.key(), std::string{member.value().get_string()});
            if (member.value().is_int64()) add(member.key(), std::to_string(member.value().get_int64()));
            if (member.value().is_double()) add(member.key(), std::to_string(member.value().get_double()));
        }
        for (const auto& member : object) {
            if (member.value().is_object()) add_members(member.value().get_object());
        }
    }

    [[nodiscard]] LogLine line() const {
        // A container's log wraps each line of the server's own.
        if (auto wrapped = parse_log_line(first_of({"log", "message", "msg"}));
            wrapped && !wrapped->method.empty())
            return *wrapped;
        LogLine line = from_request_line(first_of({"req", "request", "requestline"}));
        if (line.target.empty())
            line = {std::string{first_of({"method", "requestmethod", "httpmethod", "verb"})}, target()};
        for (const char* label : {"status", "statuscode", "httpstatus", "httpstatuscode", "responsestatus",
                                  "responsecode", "downstreamstatus", "code"}) {
            if (!line.status) line.status = logged_status(first_of({label}));
        }
        // With neither a status nor a time, it is a request to be sent and no record of one.
        const bool is_record =
            line.status || !first_of({"time", "timestamp", "ts", "date", "timelocal"}).empty();
        return is_record && !line.method.empty() && !line.target.empty() ? line : LogLine{};
    }

private:
    [[nodiscard]] std::string_view first_of(std::initializer_list<const char*> labels) const {
        for (const char* label : labels) {
            if (const auto found = values_.find(label); found != values_.end()) return found->second;
        }
        return {};
    }

    [[nodiscard]] std::string target() const {
        std::string path{first_of({"requesturi", "originalurl", "url", "uri", "requesturl", "httpurl",
                                   "httptarget", "requestpath", "urlpath", "path"})};
        const std::string_view query = first_of({"querystring", "query", "urlquery", "args"});
        if (path.empty() || query.empty() || path.find('?') != std::string::npos) return path;
        return path.append(query.starts_with('?') ? "" : "?").append(query);
    }

    std::map<std::string, std::string, std::less<>> values_;
};

std::optional<LogLine> parse_json_line(std::string_view text) {
    boost::system::error_code error;
    const boost::json::value record = boost::json::parse(text, error);
    if (!record.is_object()) return std::nullopt;
    LabelledValues values;
    values.add_members(record.get_object());
    return values.line();
}

std::optional<LogLine> parse_ltsv_line(std::string_view text) {
    LabelledValues values;
    for (const std::string_view field : split(text, "\t")) {
        const std::size_t colon = field.find(':');
        if (colon == std::string_view::npos) return std::nullopt;
        std::string_view value = field.substr(colon + 1);
        values.add(field.substr(0, colon),
                   value.find('"') == std::string_view::npos ? take_unescaped(value) : std::string{value});
    }
    LogLine line = values.line();
    return line.method.empty() ? std::nullopt : std::optional{std::move(line)};
}

}  // namespace

std::optional<LogLine> parse_log_line(std::string_view text) {
    text = trimmed(text);
    if (text.starts_with('{')) return parse_json_line(text);
    if (auto line = text.find('\t') == std::string_view::npos ? std::nullopt : parse_ltsv_line(text))
        return line;
    if (auto line = parse_common_line(text)) return line;
    if (auto line = parse_proxy_line(text)) return line;
    // Compose and syslog put the sender's name before each line.
    const std::size_t record = text.find(" {\"");
    return record == std::string_view::npos ? std::nullopt : parse_json_line(text.substr(record));
}

std::optional<LogLine> parse_log_columns(std::string_view text, const std::vector<std::string>& columns) {
    // With tabs between them, values may hold spaces. Otherwise only those in quotes do.
    const char between = text.find('\t') == std::string_view::npos ? ' ' : '\t';
    std::vector<std::string_view> values;
    while (!(text = trimmed(text)).empty()) {
        const bool is_quoted = text.starts_with('"');
        const std::size_t end = std::min(text.find(between, is_quoted ? text.find('"', 1) : 0), text.size());
        values.push_back(is_quoted && end > 1 ? text.substr(1, end - 2) : text.substr(0, end));
        text.remove_prefix(end);
    }
    if (values.size() != columns.size()) return std::nullopt;
    const auto value_in = [&](std::string_view column) {
        const auto at = static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
        return std::string{at == columns.size() || values[at] == "-" ? "" : values[at]};
    };
    const std::string query = value_in("cs-uri-query");
    const std::string whole = value_in("cs-uri");
    return LogLine{value_in("cs-method"),
                   !whole.empty() ? whole : value_in("cs-uri-stem") + (query.empty() ? "" : "?" + query),
                   logged_status(value_in("sc-status"))};
}

}  // namespace layerbench
