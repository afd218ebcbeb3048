// siege's list: URL, or URL METHOD BODY, to a line, and NAME=VALUE for the $(NAME) of later ones.

#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/readers.hpp"
#include "harness/model/credentials.hpp"

namespace layerbench {
namespace {

constexpr std::size_t longest_siege_line = std::size_t{8} << 20;

/// A name that the file does not set is the environment's.
std::string with_siege_variables(std::string_view line,
                                 const std::map<std::string, std::string, std::less<>>& values) {
    std::string text;
    for (std::size_t at = 0; at < line.size() && text.size() < longest_siege_line; ++at) {
        const std::string_view rest = line.substr(at);
        const std::size_t end = rest.starts_with("$(")   ? rest.find(')')
                                : rest.starts_with("${") ? rest.find('}')
                                                         : std::string_view::npos;
        if (end == std::string_view::npos) {
            text += rest.starts_with("\\$") ? line[++at] : line[at];
            continue;
        }
        const std::string_view name = rest.substr(2, end - 2);
        const auto found = values.find(name);
        text += found == values.end() || secret_name(name, found->second)
                    ? "${" + environment_name(name) + "}"
                    : found->second;
        at += end;
    }
    return text;
}

/// `[-T TYPE;] TEXT` or `[-T TYPE;] <FILE`
void add_siege_body(std::string_view text, const ImportInput& input, RequestSpec& request) {
    std::string type = "application/x-www-form-urlencoded";
    if (text.starts_with("-T ")) {
        const std::size_t end = std::min(text.find(';'), text.size() - 1);
        type = trimmed(text.substr(3, end - 3));
        text = trimmed(text.substr(end + 1));
    } else if (text.starts_with('{') || (text.starts_with('<') && text.ends_with(".json"))) {
        type = "application/json";
    }
    try {
        request.body = text.starts_with('<') && !text.ends_with('>')
                           ? read_named_body(trimmed(text.substr(1)), input)
                           : std::string{text};
    } catch (const UsageError& error) {
        input.refuse(error.what());
    }
    if (!request.body.empty()) request.set_header({"Content-Type", type});
}

}  // namespace

void read_siege(ImportInput& input, RequestSink& sink) {
    std::map<std::string, std::string, std::less<>> values;
    while (const auto written = input.next_text_line()) {
        const std::string filled = with_siege_variables(*written, values);
        const std::string_view line = filled;
        if (line.empty()) continue;
        if (const std::size_t equals = line.find('='); equals < line.find_first_of("/:.?")) {
            values[std::string{trimmed(line.substr(0, equals))}] = trimmed(line.substr(equals + 1));
            continue;
        }
        const std::string_view url = line.substr(0, line.find_first_of(" \t"));
        const std::string_view rest = trimmed(line.substr(url.size()));
        const std::string_view method = rest.substr(0, rest.find_first_of(" \t"));
        RequestSpec request{.method = rest.empty() ? "GET" : std::string{method}, .path = written_url(url)};
        if (!is_http_target(request.path) || !is_method_name(request.method))
            input.refuse(
                "this is not a URL, a URL with POST and a body, or NAME=VALUE. Mend it, or name another "
                "format with --format.");
        add_siege_body(trimmed(rest.substr(method.size())), input, request);
        sink.add({.request = std::move(request), .line = input.line()});
    }
}

}  // namespace layerbench
