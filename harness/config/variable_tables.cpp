#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "harness/config/data_file.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/traffic_tables.hpp"
#include "harness/config/values.hpp"

namespace layerbench {
namespace {

std::int64_t parse_end_of_range(const std::string& text) {
    constexpr std::int64_t largest = 1'000'000'000'000'000'000;
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || number > largest || number < -largest)
        throw BadValue{fmt::format("must hold whole numbers of up to 18 digits, not \"{}\"", text)};
    return number;
}

void use_range(const std::vector<std::string>& ends, VariableSpec& variable) {
    if (ends.size() != 2) throw BadValue{"must be the first number and the last, as in [1, 10000]"};
    const std::int64_t first = parse_end_of_range(ends[0]);
    const std::int64_t last = parse_end_of_range(ends[1]);
    if (last < first) throw BadValue{"ends before it starts. Put the lower number first."};
    variable.values.first = first;
    variable.values.rows = static_cast<std::uint64_t>(last - first) + 1;
}

void use_table(DataTable table, VariableSpec& variable) {
    if (table.cells.empty())
        throw BadValue{"has no values. Give at least one; a CSV file's first row only names its columns."};
    variable.columns = std::move(table.columns);
    variable.values.columns = std::max(1U, static_cast<unsigned>(variable.columns.size()));
    variable.values.rows = table.cells.size() / variable.values.columns;
    variable.values.cells = std::make_shared<std::vector<std::string>>(std::move(table.cells));
}

/// Values, or rows such as `{ shop = 3, item = 7 }`.
DataTable listed_in(const TomlTable::Entry& list) {
    const std::vector<TomlTable::Entry> items = list.items();
    if (items.empty() || !items[0].is_table()) return {.cells = list.texts()};
    DataTable table;
    for (const TomlTable::Entry& cell : items[0].table().entries()) table.columns.push_back(cell.key());
    for (const TomlTable::Entry& item : items) {
        const std::vector<TomlTable::Entry> cells = item.table().entries();
        for (const std::string& column : table.columns) {
            const auto cell = std::ranges::find(cells, column, &TomlTable::Entry::key);
            if (cell == cells.end() || cells.size() != table.columns.size())
                item.refuse("has a row whose names are not those of the first. Give each row the same.");
            table.cells.push_back(cell->text());
        }
    }
    return table;
}

bool parse_is_zipf(std::string_view text) {
    const std::string name = lowered(trimmed(text));
    if (name != "zipf" && name != "uniform")
        throw BadValue{fmt::format("must be uniform or zipf, not \"{}\"", text)};
    return name == "zipf";
}

VariableSpec read_variable(const TomlTable::Entry& entry) {
    check_placeholder_name(entry.key());
    VariableSpec variable;
    if (!entry.is_table()) {
        use_table(listed_in(entry), variable);
        return variable;
    }
    unsigned sources = 0;
    const auto list = [&](const TomlTable::Entry& e) { ++sources, use_table(listed_in(e), variable); };
    entry.table().read({
        {"range", [&](const TomlTable::Entry& e) { ++sources, use_range(e.texts(), variable); }},
        {"list", list},
        {"values", list},
        {"file",
         [&](const TomlTable::Entry& e) {
             ++sources, use_table(read_data_file(e.existing_path()), variable);
             variable.values.file = e.existing_path().filename();
         }},
        {"distribution",
         [&](const TomlTable::Entry& e) { variable.values.is_zipf = parse_is_zipf(e.text()); }},
        {"raw", [&](const TomlTable::Entry& e) { variable.is_raw = parse_flag(e.text()); }},
    });
    if (sources != 1)
        throw BadValue{"needs exactly one of range, list and file, as in { range = [1, 10000] }"};
    return variable;
}

}  // namespace

void read_variables(const TomlTable& table, Variables& variables) {
    for (const TomlTable::Entry& entry : table.entries())
        entry.with([&](const TomlTable::Entry& e) { variables[e.key()] = read_variable(e); });
}

}  // namespace layerbench
