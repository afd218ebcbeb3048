#pragma once

#include <string_view>

// What a value's own looks say of it.
namespace layerbench {

/// `JWT`, `API_KEY`, `EMAIL`, `CARD_NUMBER` or the like, if it has that form. Otherwise empty.
std::string_view kind_of_secret(std::string_view value);

/// Whether a generator of keys may have made it. A UUID and a short hash do not count.
bool is_random(std::string_view value);
bool is_random_in_both_cases(std::string_view value);

/// Whether it is more like a key than like a word. For a value whose name raises the doubt.
bool could_be_key(std::string_view value);
/// The same, where words with hyphens and small ids are common.
bool could_be_path_token(std::string_view value);

}  // namespace layerbench
