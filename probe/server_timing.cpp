#include "server_timing.hpp"

#include <charconv>
#include <cmath>
#include <map>

#include "header_text.hpp"
#include "json_writer.hpp"

namespace layerbench::probe {
namespace {

/// Reads up to the next of `ends` that is outside quotes, and gives the text without its quoting.
std::string take_word(std::string_view& text, std::string_view ends) {
    text = without_blanks(text);
    std::string word;
    bool quoted = false;
    for (; !text.empty(); text.remove_prefix(1)) {
        const char c = text.front();
        if (!quoted && ends.find(c) != std::string_view::npos) break;
        if (c == '"') {
            quoted = !quoted;
        } else if (quoted && c == '\\' && text.size() > 1) {
            text.remove_prefix(1);
            word += text.front();
        } else if (quoted || (c != ' ' && c != '\t')) {
            word += c;
        }
    }
    return word;
}

bool take_character(std::string_view& text, char c) {
    if (!text.starts_with(c)) return false;
    text.remove_prefix(1);
    return true;
}

using Parameters = std::map<std::string, std::string>;

Parameters take_parameters(std::string_view& text) {
    Parameters parameters;
    while (take_character(text, ';')) {
        std::string name = take_word(text, "=;,");
        for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        parameters.emplace(name, take_character(text, '=') ? take_word(text, ";,") : "");
    }
    return parameters;
}

std::optional<std::chrono::nanoseconds> duration_in(const std::string& milliseconds) {
    double value = 0;
    const char* end = milliseconds.data() + milliseconds.size();
    const auto [stop, error] = std::from_chars(milliseconds.data(), end, value);
    if (error != std::errc{} || stop != end || !(value >= 0 && value < 1e12)) return std::nullopt;
    return std::chrono::nanoseconds{std::llround(value * 1e6)};
}

}  // namespace

std::string to_server_timing(const Report& report) {
    std::string header = "probe;desc=" + std::string{name_of(report.outcome)};
    if (report.duration) header += ";dur=" + digits_of(static_cast<double>(report.duration->count()) / 1e6);
    if (report.cause.empty()) return header;
    header += ", probe-cause;desc=\"";
    for (const char c : report.cause) {
        if (c == '"' || c == '\\') header += '\\';
        header += c >= ' ' && c < 0x7F ? c : '?';
    }
    return header + '"';
}

std::optional<Report> parse_server_timing(std::string_view header) {
    std::map<std::string, Parameters> metrics;
    do {
        const std::string name = take_word(header, ";,");
        metrics.emplace(name, take_parameters(header));
    } while (take_character(header, ','));

    for (const Outcome outcome : all_outcomes) {
        if (metrics["probe"]["desc"] != name_of(outcome)) continue;
        return Report{outcome, metrics["probe-cause"]["desc"], duration_in(metrics["probe"]["dur"])};
    }
    return std::nullopt;
}

}  // namespace layerbench::probe
