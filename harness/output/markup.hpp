#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/output/format.hpp"

namespace layerbench {

/// Finished markup. Plain text converts by being escaped, so forgetting to escape is not possible.
class Html {
public:
    using Attributes = std::vector<std::pair<const char*, std::string>>;

    Html() = default;
    Html(std::string_view text);
    Html(const std::string& text) : Html{std::string_view{text}} {}
    Html(const char* text) : Html{std::string_view{text}} {}

    static Html element(const char* name, const Html& content, const Attributes& attributes = {});

    Html& operator+=(const Html& more);
    friend Html operator+(Html first, const Html& second) { return first += second; }

    [[nodiscard]] bool empty() const { return markup_.empty(); }
    [[nodiscard]] const std::string& markup() const { return markup_; }

private:
    std::string markup_;
};

/// A paragraph for each line.
Html paragraphs(std::string_view text, const char* style = "");

/// The first row is the heading; without another, there is no table. `alignment` has an 'l' for each
/// column of text, and columns beyond its end are figures.
Html html_table(const std::vector<Row>& rows, std::string_view alignment);

/// Nothing when there is no content.
Html section(const std::string& title, const Html& content);

}  // namespace layerbench
