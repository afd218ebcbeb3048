#pragma once

#include <string>

#include "harness/model/result.hpp"
#include "harness/output/markup.hpp"

namespace layerbench {

/// How one command's results are shown. views.cpp has a row for each command.
struct View {
    std::string (*text)(const Result&) = nullptr;

    /// What heads the HTML page of a valid run. The first line is the headline.
    std::string (*conclusion)(const Result&) = nullptr;
    Html (*findings)(const Result&) = nullptr;

    std::string (*markdown_headline)(const Result&) = nullptr;
    std::string (*markdown)(const Result&) = nullptr;

    bool same_is_good = false;  ///< So that `same` is shown in green.
};

/// A command that has no row gets one that prints nothing.
View view_of(const Result& result);

}  // namespace layerbench
