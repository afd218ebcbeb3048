#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/model/credentials.hpp"
#include "loadgen/encoding.hpp"

// Finding the values in a text without rewriting it, so that its layout and its numbers can stay as they are.
namespace layerbench {

struct Field {
    std::string name;       ///< Empty for a word that stands alone.
    std::string_view text;  ///< Within the whole text, and still encoded.
    loadgen::Encoding encoding = loadgen::Encoding::none;
    FieldPlace place = FieldPlace::field;
    std::size_t group = 0;  ///< The members of one object have the same.
};

/// Those of a URL, a form, a multipart form or XML, by its looks. Any other text is read for words and for
/// `name: value` or `name=value`, which serves JSON, GraphQL, YAML and prose alike. They come in order.
/// In `{"name": "colour", "value": "red"}`, red is named `colour`.
std::vector<Field> fields_of(std::string_view text);

/// Those of a path with its query, or of a whole URL.
std::vector<Field> fields_of_url(std::string_view url);

}  // namespace layerbench
