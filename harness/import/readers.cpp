#include "harness/import/readers.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/settings.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

const std::vector<ImportFormat>& import_formats() {
    static const std::vector<ImportFormat> formats{{"urls", read_urls},
                                                   {"access-log", read_access_log},
                                                   {"har", read_har},
                                                   {"vegeta", read_vegeta},
                                                   {"curl", read_curl}};
    return formats;
}

std::string read_named_body(std::string_view name, const ImportInput& input, std::size_t line) {
    const fs::path beside = input.path().parent_path() / name;
    try {
        std::error_code ignored;
        return as_literal(read_input(fs::exists(name, ignored) ? fs::path{name} : beside, max_body_mib));
    } catch (const UsageError& error) {
        input.refuse(error.what(), line);
    }
}

std::string format_of(std::string_view start) {
    std::vector<std::string_view> lines = split(start, "\r\n");
    std::erase_if(
        lines, [](std::string_view line) { return trimmed(line).empty() || trimmed(line).starts_with('#'); });
    if (lines.empty()) return "urls";
    const std::string_view first = trimmed(lines.front());
    if (first.starts_with('{'))
        return start.substr(0, 200).find("\"log\"") == std::string_view::npos &&
                       first.find("\"url\"") != std::string_view::npos
                   ? "vegeta"
                   : "har";
    const auto any_line = [&](auto test) { return std::ranges::any_of(lines, test); };
    if (any_line([](std::string_view line) {
            const std::vector<std::string_view> words = split(line, " \t$>");
            return !words.empty() && (words[0] == "curl" || words[0] == "curl.exe");
        }))
        return "curl";
    if (any_line([](std::string_view line) { return line.find("] \"") != std::string_view::npos; }))
        return "access-log";
    return is_method_name(first.substr(0, first.find_first_of(" \t"))) &&
                   first.find('/') != std::string_view::npos
               ? "vegeta"
               : "urls";
}

}  // namespace layerbench
