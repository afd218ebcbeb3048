#include "prometheus.hpp"

#include <cmath>
#include <map>

#include "../json_writer.hpp"

namespace layerbench::probe {
namespace {

std::string prometheus_word(std::string word) {
    for (char& c : word) {
        if (!((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))) c = '_';
    }
    return word.empty() || word[0] <= '9' ? "_" + word : word;
}

std::string prometheus_text(std::string_view text, bool in_quotes) {
    std::string escaped;
    for (const char c : valid_utf8(text)) {
        if (c == '\\' || c == '\n' || (in_quotes && c == '"')) escaped += '\\';
        escaped += c == '\n' ? 'n' : c;
    }
    return escaped;
}

std::string prometheus_line(const std::string& name, const Series::Tags& tags, double value) {
    std::string line = name;
    for (const auto& tag : tags) {
        line += (&tag == &tags.front() ? "{" : ",") + prometheus_word(tag.first) + "=\"" +
                prometheus_text(tag.second, true) + '"';
    }
    line += tags.empty() ? " " : "} ";
    line += std::isnan(value) ? "NaN" : std::isinf(value) ? (value > 0 ? "+Inf" : "-Inf") : digits_of(value);
    return line + '\n';
}

// Powers of two are edges of the library's own buckets, so every count is exact.
std::string histogram_lines(const std::string& name, const Series::Tags& tags, const Durations& durations) {
    std::string lines;
    Series::Tags bounded = tags;
    bounded.emplace_back("le", "");
    auto bucket = durations.buckets.begin();
    std::uint64_t below = 0;
    for (unsigned power = 10; power <= 34; power += 2) {
        const std::uint64_t bound = std::uint64_t{1} << power;
        for (; bucket != durations.buckets.end() && bucket->first < bound; ++bucket) below += bucket->second;
        bounded.back().second = digits_of(static_cast<double>(bound) / 1e9);
        lines += prometheus_line(name + "_bucket", bounded, static_cast<double>(below));
    }
    bounded.back().second = "+Inf";
    const auto count = static_cast<double>(durations.count);
    return lines + prometheus_line(name + "_bucket", bounded, count) +
           prometheus_line(name + "_sum", tags, durations.sum_ns / 1e9) +
           prometheus_line(name + "_count", tags, count);
}

}  // namespace

std::string to_prometheus(const Metrics& metrics) {
    require_distinct(metrics);
    std::map<std::string, std::string> families;  // The lines of a family must stand together.
    for (const Series& series : metrics) {
        const auto* count = std::get_if<Series::Count>(&series.reading);
        const auto* level = std::get_if<Series::Level>(&series.reading);
        const std::string name = "probe_" + prometheus_word(series.name) + (count != nullptr ? "_total" : "");
        std::string& family = families[name];
        if (family.empty()) {
            const char* type = count != nullptr ? "counter" : level != nullptr ? "gauge" : "histogram";
            family = "# HELP " + name + " " + prometheus_text(series.help, false) + "\n# TYPE " + name + " " +
                     type + "\n";
        }
        family += count != nullptr ? prometheus_line(name, series.tags, count->value)
                  : level != nullptr
                      ? prometheus_line(name, series.tags, level->value)
                      : histogram_lines(name, series.tags, std::get<Durations>(series.reading));
    }
    std::string text;
    for (const auto& [name, family] : families) text += family;
    return text;
}

}  // namespace layerbench::probe
