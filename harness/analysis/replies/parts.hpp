#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "loadgen/reply_parser.hpp"

// Taking a reply apart into what can be compared.
namespace layerbench {

/// Takes secrets out of a text.
using Redact = std::function<std::string(std::string_view)>;

inline std::string unredacted(std::string_view text) {
    return std::string{text};
}

/// Texts by what messages call them: "header etag", "body", or "body's /items/0/price".
using ReplyParts = std::map<std::string, std::string>;

/// Each header that is part of the work, and the content: whole, or value by value if it is JSON or gRPC.
ReplyParts parts_of(const loadgen::Reply& reply, const Redact& redact = unredacted);

bool is_header_part(std::string_view name);

/// The same for the like values of all the items in a list.
std::string without_indices(std::string_view part);

/// Removes and returns the first run of letters and digits, or else the first character.
std::string_view next_word(std::string_view& text);

bool is_alphanumeric(std::string_view word);
bool has_digit(std::string_view text);

/// How often each run of letters and digits occurs.
std::map<std::string_view, std::size_t> word_counts(std::string_view text);

}  // namespace layerbench
