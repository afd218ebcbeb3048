#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.hpp"
#include "base/time.hpp"
#include "harness/model/metrics.hpp"

// Values as people type them, in a profile or on the command line.
namespace layerbench {

/// Says what a value must be. Whoever knows where the value came from adds that.
class BadValue : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Calls `parse`, and blames `option` for the BadValue that it may throw.
template <typename Parse>
auto parse_option(const std::string& option, Parse parse) {
    try {
        return parse();
    } catch (const BadValue& bad) {
        throw UsageError{option + " " + bad.what()};
    }
}

double parse_number(std::string_view text, double min, double max);
unsigned parse_count(std::string_view text, unsigned min, unsigned max);
std::uint16_t parse_port(std::string_view text);
/// A numeric IP address, other than a wildcard, in its usual spelling.
std::string parse_address(std::string_view text);
bool parse_flag(std::string_view text);

/// "2s", "2 s", "2000ms", "1.5m", or a bare number of seconds.
Duration parse_duration(std::string_view text, Duration min, Duration max);

/// "2%" as 0.02. The sign is required: a bare 0.5 could be either half or half a percent.
double parse_percent(std::string_view text, double min_percent, double max_percent);

/// A metric that can have a vote, by its key or its short name.
Metric parse_voting_metric(std::string_view text);

/// Metrics that can have a vote. The name of a check stands for all of its own, and commas part names.
std::vector<Metric> parse_ignored(const std::vector<std::string>& lists);

/// "timing,memory". `stalls` brings `streams` with it.
std::vector<CheckName> parse_checks(std::string_view text);

/// "0,2-3".
std::vector<int> parse_cpu_list(std::string_view text);

/// The one of `known` that `wrong` may be a slip for.
std::optional<std::string> nearest(std::string_view wrong, const std::vector<std::string>& known);

/// " Did you mean X?" for the nearest of `known`, followed by the whole list.
std::string suggest(std::string_view wrong, const std::vector<std::string>& known);

}  // namespace layerbench
