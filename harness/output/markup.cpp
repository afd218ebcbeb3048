#include "harness/output/markup.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {

Html::Html(std::string_view text) {
    for (const char c : printable(text)) {
        const bool special = std::string_view{"&<>\"'"}.find(c) != std::string_view::npos;
        markup_ += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
    }
}

Html Html::element(const char* name, const Html& content, const Attributes& attributes) {
    Html html;
    html.markup_ = fmt::format("<{}", name);
    for (const auto& [key, value] : attributes) {
        if (!value.empty()) html.markup_ += fmt::format(" {}=\"{}\"", key, Html{value}.markup_);
    }
    html.markup_ += fmt::format(">{}</{}>", content.markup_, name);
    return html;
}

Html& Html::operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
}

Html paragraphs(std::string_view text, const char* style) {
    Html html;
    for (const std::string_view line : split(text, "\n"))
        html += Html::element("p", line, {{"class", style}});
    return html;
}

Html html_table(const std::vector<Row>& rows, std::string_view alignment) {
    if (rows.size() < 2) return {};
    Html body;
    for (const Row& row : rows) {
        Html cells;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const bool is_text = i < alignment.size() && alignment[i] == 'l';
            cells += Html::element(&row == &rows.front() ? "th" : "td", row[i],
                                   {{"class", is_text ? "text" : ""}});
        }
        body += Html::element("tr", cells);
    }
    return Html::element("div", Html::element("table", body), {{"class", "scroll"}});
}

Html section(const std::string& title, const Html& content) {
    return content.empty() ? Html{} : Html::element("section", Html::element("h2", title) + content) + "\n";
}

}  // namespace layerbench
