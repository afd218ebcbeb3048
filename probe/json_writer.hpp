#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "durations.hpp"

namespace layerbench::probe {

/// The shortest digits that read back as `value`, whatever the locale.
std::string digits_of(double value);

/// The text of one JSON value. The library writes its own, so that its users need no other.
class Json {
public:
    using Members = std::vector<std::pair<std::string, Json>>;

    Json(std::integral auto value) : text_{std::to_string(value)} {}
    /// Null unless finite.
    Json(double value);
    Json(const std::string& value);
    template <typename T>
    Json(const std::optional<T>& value) : text_{value ? Json{*value}.text_ : "null"} {}
    /// The statistics, and the buckets that they can be computed from again.
    Json(const Durations& durations);

    static Json object(const Members& members);
    static Json array(const std::vector<Json>& items);

    template <typename T, typename Convert>
    static Json object(const std::map<std::string, T>& entries, Convert convert) {
        Members members;
        members.reserve(entries.size());
        for (const auto& [key, value] : entries) members.emplace_back(key, convert(value));
        return object(members);
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Json() = default;

    std::string text_;
};

}  // namespace layerbench::probe
