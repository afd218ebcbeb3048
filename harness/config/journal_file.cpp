#include "harness/config/journal_file.hpp"

#include <fmt/format.h>

#include "harness/config/toml_table.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

constexpr unsigned journal_format = 1;

const std::vector<std::pair<std::string, std::string Experiment::*>> fields{
    {"date", &Experiment::date},     {"note", &Experiment::note},     {"verdict", &Experiment::verdict},
    {"metric", &Experiment::metric}, {"method", &Experiment::method}, {"decision", &Experiment::decision},
    {"why", &Experiment::why}};

// Keys of the user's own, such as a link to a ticket, are passed over.
Experiment read_experiment(const TomlTable& table) {
    Experiment experiment;
    for (const auto& entry : table.entries()) {
        for (const auto& [key, member] : fields) {
            if (entry.key() == key) experiment.*member = entry.text();
        }
    }
    return experiment;
}

}  // namespace

std::vector<Experiment> read_journal(const fs::path& file) {
    std::vector<Experiment> experiments;
    if (!fs::exists(file)) return experiments;
    TomlTable::load(file).read(
        {{"format", format_reader(journal_format)}, {"experiment", [&](const TomlTable::Entry& entry) {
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
    text += text.ends_with('\n') ? "\n[[experiment]]\n" : "\n\n[[experiment]]\n";
    for (const auto& [key, member] : fields) {
        if (!(experiment.*member).empty())
            text += fmt::format("{} = {}\n", key, toml_string(experiment.*member));
    }
    write_atomically(file, text);
}

}  // namespace layerbench
