#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layerbench {

/// A segment of a path, or a value in its query. Each one's `before` and `value`, in order, make the whole.
struct TargetPart {
    std::string_view before;  ///< "/", "?page=" or "&q=".
    std::string_view value;

    [[nodiscard]] bool is_in_query() const { return !before.starts_with('/'); }
};

std::vector<TargetPart> parts_of_target(std::string_view target);

/// What segments that differ only in an id have in common: "#" for 42 or a UUID, and "img-#.png" for
/// img-7.png.
std::string without_ids(std::string_view segment);

/// Only where writing the number gives the same text again.
std::optional<std::int64_t> as_number(std::string_view text);

}  // namespace layerbench
