#pragma once

#include <map>
#include <optional>

#include "harness/import/json_input.hpp"

namespace layerbench {

/// An OpenAPI description, in JSON or YAML, and the values that it gives as examples.
class ApiDocument {
public:
    explicit ApiDocument(ImportInput& input);

    [[nodiscard]] const boost::json::value& top() const { return top_; }

    /// Follows any $ref. Null for one into another file.
    [[nodiscard]] const boost::json::value& resolved(const boost::json::value& node) const;

    /// Of a parameter, a media type or a schema: its example, its default or its first choice, or an object
    /// or list made of those of its parts. With `may_invent`, a required part that has none gets a value of
    /// its type.
    [[nodiscard]] std::optional<boost::json::value> example_of(const boost::json::value& node,
                                                               bool may_invent) const;

private:
    /// The schemas that one value must satisfy: its own and those of allOf.
    using Parts = std::vector<const boost::json::value*>;

    /// Which schemas of a oneOf or an anyOf are among those.
    enum class Choices { none, first };

    struct Search {
        bool may_invent;
        std::vector<const boost::json::value*> above;
        unsigned steps_left = 20'000;
    };

    void note_spellings(const boost::json::value& typed, const boost::json::value& as_text);
    /// People write a postcode or a version without quotes. It is text wherever its schema says so.
    [[nodiscard]] boost::json::value as_described(const boost::json::value& given,
                                                  const boost::json::value& node) const;
    std::optional<boost::json::value> example_in(const boost::json::value& node, Search& search) const;
    [[nodiscard]] const boost::json::value& given_example(const boost::json::value& node) const;
    [[nodiscard]] Parts parts_of(const boost::json::value& schema, Choices choices) const;
    std::optional<boost::json::value> made_of_parts(const Parts& parts, Search& search) const;

    boost::json::value top_;
    std::map<const boost::json::value*, std::string> spellings_;  ///< Of YAML's fractions, such as 1.10.
};

/// Boost.JSON would write 9.5 as 9.5E0.
std::string compact_json(const boost::json::value& value);

}  // namespace layerbench
