#include "harness/config/journal_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/config/toml_table.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/interrupt.hpp"

namespace layerbench {
namespace {

constexpr unsigned journal_format = 1;

const std::vector<std::pair<std::string, std::string Experiment::*>> journal_fields{
    {"date", &Experiment::date},     {"note", &Experiment::note},     {"verdict", &Experiment::verdict},
    {"metric", &Experiment::metric}, {"method", &Experiment::method}, {"decision", &Experiment::decision},
    {"why", &Experiment::why}};

// Keys of the user's own, such as a link to a ticket, are passed over.
Experiment read_experiment(const TomlTable& table) {
    throw_if_interrupted();
    Experiment experiment;
    for (const auto& entry : table.entries()) {
        for (const auto& [key, member] : journal_fields) {
            if (entry.key() == key) experiment.*member = entry.text();
        }
    }
    return experiment;
}

/// For a journal that is written `experiment = [{...}]`: where the next goes, and what must come before it.
std::optional<std::pair<std::size_t, const char*>> place_in_inline_list(const std::string& text,
                                                                        const fs::path& file) {
    const std::string plain = without_byte_order_mark(text, file);
    const std::size_t mark = text.size() - plain.size();
    for (const TomlTable::Entry& entry : TomlTable::parse(plain, file).entries()) {
        if (entry.key() != "experiment") continue;
        const auto items = entry.items();
        if (items.empty()) return std::pair{mark + entry.span().first + 1, ""};
        if (const auto [begin, end] = items.back().span(); plain[begin] == '{')
            return std::pair{mark + end, ","};
    }
    return std::nullopt;
}

}  // namespace

std::vector<Experiment> read_journal(const fs::path& file) {
    std::vector<Experiment> experiments;
    if (!fs::exists(file)) return experiments;
    TomlTable::load(file).read(
        {{"format", format_reader(journal_format)}, {"experiment", [&](const TomlTable::Entry& entry) {
                                                         if (entry.is_list() && entry.items().empty()) return;
                                                         for (const TomlTable& table : entry.tables())
                                                             experiments.push_back(read_experiment(table));
                                                     }}});
    return experiments;
}

void append_to_journal(const fs::path& file, const Experiment& experiment) {
    const Descriptor lock = lock_folder(fs::absolute(file).parent_path());
    std::string text = fs::exists(file) ? read_input(file, max_toml_mib) : "";
    if (text.empty())
        text = fmt::format("# Experiments, from layerbench compare --note. Commit this file.\nformat = {}\n",
                           journal_format);
    std::vector<std::string> members;
    for (const auto& [key, member] : journal_fields) {
        if (!(experiment.*member).empty())
            members.push_back(fmt::format("{} = {}", key, toml_string(experiment.*member)));
    }
    if (const auto place = place_in_inline_list(text, file)) {
        text.insert(place->first, fmt::format("{}\n  {{ {} }}", place->second, fmt::join(members, ", ")));
    } else {
        text += fmt::format("{}\n[[experiment]]\n{}\n", text.ends_with('\n') ? "" : "\n",
                            fmt::join(members, "\n"));
    }
    TomlTable::parse(without_byte_order_mark(text, file),
                     file);  // One that cannot be read back is not written.
    write_atomically(file, text);
}

}  // namespace layerbench
