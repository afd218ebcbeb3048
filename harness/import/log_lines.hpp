#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

/// What a line of a log tells. A line that tells of something else than a request has no method.
struct LogLine {
    std::string method;
    std::string target;
    std::optional<int> status;
};

/// Of the common or combined format, of HAProxy's or of AWS's load balancers', of LTSV, or of a JSON object.
/// Nothing if it is none of those.
std::optional<LogLine> parse_log_line(std::string_view text);

/// The line before the records of a W3C log, such as IIS's or CloudFront's, that names their columns.
inline constexpr std::string_view fields_directive = "#Fields:";

/// A record of such a log.
std::optional<LogLine> parse_log_columns(std::string_view text, const std::vector<std::string>& columns);

}  // namespace layerbench
