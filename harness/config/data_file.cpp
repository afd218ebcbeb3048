#include "harness/config/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/spirit/home/x3.hpp>
#include <functional>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_data_mib = 64;

/// A title, and the names of the columns below it, lie within so many rows.
constexpr std::size_t most_heading_rows = 8;

using CsvRow = std::vector<std::string>;

/// Removes and returns the first row. Nothing if its quotes are wrong.
std::optional<CsvRow> take_row(std::string_view& text, char separator) {
    namespace x3 = boost::spirit::x3;
    CsvRow row;
    const auto add_quoted = [&](auto& context) {
        const auto& range = _attr(context);
        row.push_back(replace_all(replace_all({range.begin(), range.end()}, "\"\"", "\""), "\r\n", "\n"));
    };
    const auto add_bare = [&](auto& context) {
        row.emplace_back(trimmed({_attr(context).begin(), _attr(context).end()}));
    };
    const auto quoted =
        '"' >> x3::raw[*(x3::lit("\"\"") | ~x3::char_('"'))][add_quoted] >> '"' >> *x3::lit(' ');
    const auto bare = !x3::lit('"') >> x3::raw[*(~x3::char_("\r\n") - separator)][add_bare];
    const char* at = text.begin();
    if (!x3::parse(at, text.end(), (*x3::lit(' ') >> (quoted | bare)) % separator >> (x3::eol | x3::eoi)))
        return std::nullopt;
    text = {at, text.end()};
    return row;
}

bool is_whole_number(std::string_view text) {
    return text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Up to its last cell that is not empty. A spreadsheet pads every row to the widest.
std::size_t filled_width(const CsvRow& row) {
    return row.rend() - std::find_if_not(row.rbegin(), row.rend(), std::mem_fn(&std::string::empty));
}

struct Heading {
    char separator = ',';
    std::size_t width = 0;
    std::string_view text;  ///< From the row of names on.
};

/// The first row names the columns, unless it is a title: narrower than a row of names that follows it, and
/// set apart by an empty row or padded to that row's width.
Heading heading_with(char separator, std::string_view text) {
    Heading heading{separator, 0, text};
    std::size_t cells_above = SIZE_MAX;
    for (std::size_t number = 0; number < most_heading_rows && !text.empty(); ++number) {
        const std::string_view start = text;
        const auto row = take_row(text, separator);
        if (!row) break;
        const std::size_t width = filled_width(*row);
        const bool has_number = std::ranges::any_of(*row, [](const std::string& cell) {
            return !cell.empty() && cell.find_first_not_of("0123456789.,-") == std::string::npos;
        });
        if (width > heading.width && (heading.width == 0 || (cells_above >= width && !has_number)))
            heading = {separator, width, start};
        cells_above = width == 0 ? SIZE_MAX : row->size();
    }
    return heading;
}

/// Spreadsheets part cells with a semicolon where a comma is the decimal point, and may say so on a first
/// line. Otherwise the separator is the one that gives the most names.
Heading csv_heading_of(std::string_view text) {
    const std::string_view first = trimmed(text).substr(0, trimmed(text).find_first_of("\r\n"));
    if (first.size() == 5 && first.starts_with("sep="))
        return heading_with(first.back(), text.substr(text.find(first) + first.size()));
    const auto rank = [](const Heading& heading) { return std::pair{heading.width, heading.text.begin()}; };
    return std::ranges::max(
        std::array{heading_with(',', text), heading_with(';', text), heading_with('\t', text)}, {}, rank);
}

}  // namespace

DataTable parse_csv(std::string_view text, const fs::path& file) {
    const std::string_view whole = text;
    const Heading heading = csv_heading_of(text);
    const char separator = heading.separator;
    text = heading.text;
    DataTable table;
    while (!text.empty()) {
        const std::string_view before = whole.substr(0, whole.size() - text.size());
        const auto refuse = [&](const std::string& complaint) {
            throw UsageError{
                fmt::format("{}:{}: {}", file.string(), std::ranges::count(before, '\n') + 1, complaint)};
        };
        auto taken = take_row(text, separator);
        if (!taken) refuse("a quote is not closed, or text follows it. Within quotes, write a quote twice.");
        CsvRow& row = taken.value();
        if (std::ranges::all_of(row, &std::string::empty)) continue;
        while (row.size() > table.columns.size() && row.back().empty()) row.pop_back();
        if (table.columns.empty()) {
            for (const std::string& name : row) {
                if (!name.empty() && std::ranges::count(row, name) > 1 && !is_whole_number(name))
                    refuse(fmt::format("two columns are called \"{}\". The first row must name each.", name));
            }
            table.columns = row;
            // A column of ids often comes without a name.
            if (row.size() > 1 || !is_whole_number(row[0])) continue;
        }
        if (row.size() != table.columns.size()) {
            if (table.cells.size() < most_heading_rows && row.size() > table.columns.size()) {
                refuse(
                    fmt::format("this row has {} cells, and the first has {}. If what is above it is a "
                                "title, remove that. "
                                "Otherwise put a value that holds a '{}' in quotes.",
                                row.size(), table.columns.size(), separator));
            }
            refuse(fmt::format(
                "this row has {} cell(s), and the first has {}. Put a value that holds a '{}' in quotes.",
                row.size(), table.columns.size(), separator));
        }
        std::ranges::move(row, std::back_inserter(table.cells));
    }
    const auto numbers = std::ranges::find_if(table.cells, is_whole_number);
    const auto words = numbers - table.cells.begin();
    if (table.columns.size() == 1 && words > 0 && table.cells.end() - numbers > words &&
        std::all_of(numbers, table.cells.end(), is_whole_number)) {
        throw UsageError{
            fmt::format("{}: \"{}\" looks like a second heading above its numbers. Keep one row of names.",
                        file.string(), table.cells.front())};
    }
    return table;
}

DataTable read_data_file(const fs::path& file) {
    const std::string text = read_text_input(file, max_data_mib);
    require_utf8(text, file);
    const std::string extension = lowered(file.extension().string());
    if (extension == ".csv" || extension == ".tsv") return parse_csv(text, file);
    DataTable table;
    for (const std::string_view line : split(text, "\r\n")) {
        if (!trimmed(line).empty()) table.cells.emplace_back(trimmed(line));
    }
    return table;
}

}  // namespace layerbench
