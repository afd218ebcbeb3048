#include "harness/import/readers.hpp"

#include <algorithm>
#include <regex>

#include "base/text.hpp"
#include "harness/config/settings.hpp"
#include "harness/import/log_lines.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

/// The formats that say what they are somewhere in their start.
std::optional<std::string> marked_format(std::string_view start, bool is_json) {
    using Marks = std::vector<std::pair<const char*, const char*>>;
    static const Marks in_json{
        {"har", R"re(^\s{0,99}\{\s{0,99}"log"\s{0,9}:\s{0,99}\{)re"},
        {"openapi", R"re("(openapi|swagger)"\s{0,9}:\s{0,9}"?[23])re"},
        {"postman", R"re(postman\.com\\?/json|"_postman_id"|"item"\s{0,9}:\s{0,9}\[)re"},
        {"openapi", R"re("(paths|components)"\s{0,9}:\s{0,9}\{)re"}};
    static const Marks in_text{
        {"access-log", R"re((^|[\r\n])#Fields:)re"},
        {"openapi", R"re((^|[\r\n])["']?((openapi|swagger)["']?: |(paths|components): {0,9}[\r\n]))re"}};
    for (const auto& [name, mark] : is_json ? in_json : in_text) {
        if (std::regex_search(start.begin(), start.end(), std::regex{mark})) return name;
    }
    return std::nullopt;
}

/// Unlike vegeta's targets, it has separators, variables, or a body below a blank line.
bool is_http_file(std::string_view start) {
    const auto has = [&](const char* mark) {
        return std::regex_search(start.begin(), start.end(), std::regex{mark});
    };
    return has(R"((^|[\r\n])[A-Z]{3,9} {1,9}\S)") &&
           has(R"re((^|[\r\n])(###|@[\w.-]{1,99} {0,9}=)|(\n\r?\n|\r\r)[{<\[](?! {0,9}"method"))re");
}

bool is_siege_line(std::string_view line) {
    const std::vector<std::string_view> words = split(line, " \t");
    const std::string_view name = trimmed(line.substr(0, line.find('=')));
    return (words.size() > 1 && is_method_name(words[1]) && words[0].find('/') != std::string_view::npos) ||
           (name.size() < trimmed(line).size() && lowered(name) != "sep" &&
            std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }));
}

}  // namespace

const std::vector<ImportFormat>& import_formats() {
    static const std::vector<ImportFormat> formats{{"urls", read_urls},      {"access-log", read_access_log},
                                                   {"har", read_har},        {"vegeta", read_vegeta},
                                                   {"curl", read_curl},      {"siege", read_siege},
                                                   {"http", read_http_file}, {"postman", read_postman},
                                                   {"openapi", read_openapi}};
    return formats;
}

std::string read_named_body(std::string_view name, const ImportInput& input) {
    std::error_code ignored;
    return as_literal(read_input(
        fs::exists(name, ignored) ? fs::path{name} : input.path().parent_path() / name, max_body_mib));
}

std::string format_of(const ImportInput& input) {
    const std::string_view start = input.ahead();
    if (const std::string ending = lowered(input.path().extension().string());
        ending == ".http" || ending == ".rest")
        return "http";
    std::vector<std::string_view> lines = split(start, "\r\n");
    std::erase_if(
        lines, [](std::string_view line) { return trimmed(line).empty() || trimmed(line).starts_with('#'); });
    if (lines.empty()) return "urls";
    const std::string_view first = trimmed(lines.front());
    const auto any_line = [&](auto test) { return std::ranges::any_of(lines, test); };
    const bool has_logged_request = any_line(
        [](std::string_view line) { return !parse_log_line(line).value_or(LogLine{}).method.empty(); });
    const bool is_json =
        first.starts_with('{') && !first.starts_with("{{") && pieces_of(first)[0].kind == Piece::Kind::text;
    if (const auto marked = has_logged_request ? std::nullopt : marked_format(start, is_json)) return *marked;
    if (is_json) {
        // A HAR file may have an entry on each line, which looks like a record of a log.
        if (has_logged_request && start.find("\"entries\"") == std::string_view::npos) return "access-log";
        const bool has_records = lines.size() > 1 && first.ends_with('}') && lines[1].starts_with('{');
        if (has_records && first.find("\"url\"") == std::string_view::npos) return "access-log";
        return start.substr(0, 200).find("\"log\"") == std::string_view::npos &&
                       first.find("\"url\"") != std::string_view::npos
                   ? "vegeta"
                   : "har";
    }
    if (first == "[" || first.starts_with("[{")) return "har";
    if (any_line([](std::string_view line) {
            const std::vector<std::string_view> words = split(line, " \t$>|;(");
            const auto is_curl = [](std::string_view word) {
                return word == "curl" || word == "curl.exe" || word.ends_with("bin/curl");
            };
            return words.size() > 1 && std::ranges::any_of(words, is_curl) && !parse_log_line(line) &&
                   !lowered(line).starts_with("user-agent");
        }))
        return "curl";
    if (has_logged_request ||
        any_line([](std::string_view line) { return line.find("] \"") != std::string_view::npos; }))
        return "access-log";
    if (is_http_file(start)) return "http";
    if (any_line(is_siege_line)) return "siege";
    return is_method_name(first.substr(0, first.find_first_of(" \t"))) &&
                   first.find('/') != std::string_view::npos
               ? "vegeta"
               : "urls";
}

}  // namespace layerbench
