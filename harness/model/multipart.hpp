#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Bodies of the type multipart/form-data.
namespace layerbench {

struct FormPart {
    std::string name;
    std::string content;
    std::optional<std::string> file_name;
    std::string type;  ///< May be empty.
};

/// For a form whose own is not known.
inline constexpr std::string_view usual_boundary = "------------------------layerbench-form";

std::string multipart_body(const std::vector<FormPart>& parts, std::string_view boundary);

/// It points into the body.
struct FormPartView {
    std::string_view name;
    std::string_view file_name;
    std::string_view content;
};

/// None if the body is no such form.
std::vector<FormPartView> parts_of_form(std::string_view body);

}  // namespace layerbench
