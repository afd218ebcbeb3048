#pragma once

#include <optional>
#include <string>
#include <string_view>

// Telling a secret, or personal data, from a harmless value: by what it is called, and by its looks.
namespace layerbench {

/// What a name says of its values.
enum class NameSense {
    none,
    describing,  ///< `token_type`: it tells of something, and is not that thing.
    id,          ///< `order_id`, `sha256`, `cursor`: random looks are to be expected.
    doubtful,    ///< `key`, `code`: the value decides.
    secret,
};

NameSense sense_of(std::string_view name);

/// Where a value stands. The name of a path's segment is the path before it.
enum class FieldPlace { field, header, path };

/// If the value is likely to be a secret, the name of a variable of the environment for it.
std::optional<std::string> secret_name(std::string_view name, std::string_view value,
                                       FieldPlace place = FieldPlace::field);

/// The same, for a value that is known to be one though its name does not say so.
std::string token_name(std::string_view name, FieldPlace place);

/// In capitals, with an underscore between the words of `apiKey` or `X-Api-Key`.
std::string environment_name(std::string_view name);

/// The same, for the user to export: never one that the shell has already set, such as PATH.
std::string variable_called(std::string_view name);

/// The password in `scheme://user:password@host`, as it is written there. Empty if there is none.
std::string_view password_in_url(std::string_view url);

/// Whether it ends with the extension of a common kind of file.
bool is_file_name(std::string_view text);

}  // namespace layerbench
