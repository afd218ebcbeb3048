// A list of URLs or paths, one to a line.

#include <set>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/readers.hpp"

namespace layerbench {
namespace {

/// A spreadsheet quotes a cell that holds a comma, and adds separators for columns that were once used.
std::string first_cell(std::string_view line) {
    line = line.substr(0, line.find('\t'));
    line = trimmed(line.substr(0, line.find_last_not_of(",;") + 1));
    if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return std::string{line};
    return replace_all(trimmed(line.substr(1, line.size() - 2)), "\"\"", "\"");
}

bool is_heading(const std::string& cell) {
    static const std::set<std::string> headings{"url",     "urls", "uri",  "path", "paths",
                                                "address", "link", "page", "sep="};
    return headings.contains(lowered(cell));
}

}  // namespace

std::string listed_url(std::string_view text, const ImportInput& input) {
    const std::string_view url = trimmed(text.substr(0, text.rfind(" HTTP/")));
    if (url.substr(0, url.find('?')).find(' ') != std::string_view::npos)
        input.refuse("this path has a space in it. Remove what follows the path, or write the space as %20.");
    return written_url(url);
}

void read_urls(ImportInput& input, RequestSink& sink) {
    while (const auto line = input.next_text_line()) {
        std::string url = first_cell(*line);
        if (url.empty() || is_heading(url)) continue;
        std::string method = url.substr(0, url.find(' '));
        if (is_method_name(method)) {
            url = trimmed(url.substr(method.size()));
        } else {
            method = "GET";
        }
        // A table that starts with a client's address is a log, and no list of sites.
        const bool has_more_columns = line->find('\t') != std::string_view::npos;
        if (!is_http_target(written_url(url)) || (has_more_columns && url.find('/') == std::string::npos)) {
            input.refuse(
                "this is not a URL or a path, such as /items/42. Put one on each line, and nothing else; "
                "or name another format with --format.");
        }
        if (has_more_columns) sink.note("Only the first column was read.");
        sink.add({.request = {.method = method, .path = listed_url(url, input)}, .line = input.line()});
    }
}

}  // namespace layerbench
