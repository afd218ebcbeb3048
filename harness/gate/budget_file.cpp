#include "harness/gate/budget_file.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/gate/toml_edit.hpp"
#include "harness/model/escaping.hpp"
#include "harness/profile/toml_table.hpp"
#include "harness/profile/values.hpp"

namespace layerbench {
namespace {

using Entry = TomlTable::Entry;

constexpr unsigned budgets_format = 1;

Facts read_facts(const TomlTable& table, const Facts& known) {
    Facts facts;
    TomlTable::Readers readers;
    for (const auto& [key, unused] : known) readers[key] = [&](const Entry& e) { facts[e.key()] = e.text(); };
    table.read(readers);
    return facts;
}

std::map<std::string, double> read_sites(const std::string& lines) {
    std::map<std::string, double> sites;
    for (const std::string_view each : split(lines, "\r\n")) {
        const std::string_view line = trimmed(each);
        const std::size_t gap = std::min(line.find(' '), line.size());
        if (!line.empty())
            sites[std::string{trimmed(line.substr(gap))}] += parse_number(line.substr(0, gap), 0, 1e9);
    }
    return sites;
}

std::string sites_value(const std::map<std::string, double>& sites) {
    std::string lines = "\"\"\"\n";
    for (const auto& [identity, count] : sites) {
        const std::string quoted = toml_string(fmt::format("{:g} {}", count, identity));
        lines += "  " + quoted.substr(1, quoted.size() - 2) + "\n";
    }
    return sites.empty() ? "\"\"" : lines + "\"\"\"";
}

Budget read_budget(const std::string& text, Metric metric, const std::string& layer) {
    const Budget budget = Budget::parse(text);
    if (layer == "beast" && budget.needs_beast())
        throw BadValue{"holds beast against itself, which cannot fail. Give a number."};
    if (!is_count(metric) && (budget.form != Budget::Form::factor || budget.tolerance > 0)) {
        throw BadValue{
            "must be a ratio, such as \"1.10 * beast\": times do not carry from one run to the next"};
    }
    return budget;
}

LayerBudgets read_layer(const Entry& entry) {
    LayerBudgets layer;
    TomlTable::Readers readers{{"sites", [&](const Entry& e) { layer.sites = read_sites(e.text()); }}};
    for (const Metric metric :
         {Metric::cpu_ns_per_request, Metric::allocations_per_request, Metric::allocated_bytes_per_request,
          Metric::unfreed_bytes_per_request, Metric::loaded_allocations_per_request,
          Metric::syscalls_per_request, Metric::instructions_per_request}) {
        readers[std::string{name_of(metric)}] = [&, metric](const Entry& e) {
            layer.metrics[metric] = read_budget(e.text(), metric, entry.key());
        };
    }
    entry.table().read(readers);
    return layer;
}

ProfileBudgets read_profile(const Entry& entry) {
    ProfileBudgets profile{.name = entry.key()};
    TomlTable::Readers readers{
        {"file", [&](const Entry& e) { profile.file = e.path(); }},
        {"workload", [&](const Entry& e) { profile.workload = read_facts(e.table(), workload_facts({})); }},
        {"toolchain",
         [&](const Entry& e) { profile.toolchain = read_facts(e.table(), toolchain_facts({}, {})); }}};
    for (const std::string& layer : rung_names)
        readers[layer] = [&](const Entry& e) { profile.layers[e.key()] = read_layer(e); };
    entry.table().read(readers);
    return profile;
}

}  // namespace

Facts workload_facts(const Conditions& conditions) {
    std::string headers;
    for (const auto& [name, value] : conditions.headers) headers += lowered(name) + ": " + value + "\n";
    // Hashed, for the file is committed and a header may hold a token.
    return {{"method", conditions.method},
            {"path", conditions.path},
            {"headers", headers.empty() ? "none" : fingerprint(headers)},
            {"body", conditions.body_bytes == 0 ? "none" : conditions.body_hash},
            {"connections", std::to_string(conditions.connections)},
            {"pipeline", std::to_string(conditions.pipeline)},
            {"threads", std::to_string(conditions.threads)}};
}

Facts toolchain_facts(const Result& result, const std::string& server_compiler) {
    return {{"compiler", server_compiler.empty() ? result.toolchain.compiler : server_compiler},
            {"boost", result.toolchain.boost},
            {"libc", result.host.libc},
            {"cpu", result.host.cpu}};
}

std::optional<std::string> first_difference(const Facts& recorded, const Facts& now) {
    for (const auto& [name, was] : recorded) {
        if (was != now.at(name))
            return fmt::format(R"({} was "{}" and is now "{}")", name, was, now.at(name));
    }
    return std::nullopt;
}

std::vector<ProfileBudgets> parse_budgets(std::string_view text, const fs::path& file) {
    std::vector<ProfileBudgets> profiles;
    TomlTable::parse(text, file)
        .read({{"format", format_reader(budgets_format)}, {"profiles", [&](const Entry& e) {
                                                               for (const Entry& each : e.table().entries())
                                                                   profiles.push_back(read_profile(each));
                                                           }}});
    return profiles;
}

std::string with_budgets(std::string text, const fs::path& file,
                         const std::vector<ProfileBudgets>& profiles) {
    if (trimmed(text).empty()) {
        text = fmt::format(
            "# Budgets for layerbench gate. To accept a change, run it with --update.\nformat = {}\n",
            budgets_format);
    }
    for (const ProfileBudgets& profile : profiles) {
        const auto set = [&](const std::string& table, const std::string& key, const std::string& value) {
            std::vector<std::string> path{"profiles", profile.name};
            if (!table.empty()) path.push_back(table);
            text = with_value(text, file, path, key, value);
        };
        if (profile.file)
            set({}, "file",
                toml_string(fs::relative(*profile.file, fs::absolute(file).parent_path()).string()));
        for (const auto& [key, value] : profile.workload) {
            const bool is_number = key == "connections" || key == "pipeline" || key == "threads";
            set("workload", key, is_number ? value : toml_string(value));
        }
        for (const auto& [key, value] : profile.toolchain) set("toolchain", key, toml_string(value));
        for (const std::string& name : rung_names) {
            if (!profile.layers.contains(name)) continue;
            const LayerBudgets& layer = profile.layers.at(name);
            for (const auto& [metric, budget] : layer.metrics) {
                const bool is_number = !budget.needs_beast() && budget.tolerance == 0;
                if (is_count(metric))
                    set(name, std::string{name_of(metric)},
                        is_number ? budget.text() : toml_string(budget.text()));
            }
            if (layer.sites) set(name, "sites", sites_value(*layer.sites));
        }
    }
    return text;
}

}  // namespace layerbench
