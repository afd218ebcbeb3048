#pragma once

#include <string>
#include <vector>

namespace layerbench {

struct Setting {
    std::string name;
    std::string value;
};

/// Where a run stands in a sweep: a value on each axis.
using Point = std::vector<Setting>;

/// "threads=2, topology=shared"
inline std::string describe_point(const Point& point) {
    std::string text;
    for (const auto& [name, value] : point) text += (text.empty() ? "" : ", ") + name + "=" + value;
    return text;
}

}  // namespace layerbench
