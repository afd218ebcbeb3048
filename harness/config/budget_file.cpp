#include "harness/config/budget_file.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "harness/config/toml_edit.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

using Entry = TomlTable::Entry;

constexpr unsigned budgets_format = 1;
constexpr double largest_budget = 1e15;

constexpr const char* rung_mark = "\1";  // Stands for a rung's name, which may hold an x or a hyphen.
constexpr const char* churn_key = "requests_per_connection";
constexpr const char* traffic_key = "traffic";

/// What a workload that does not have these keys is taken to say.
const Facts& usual_facts() {
    static const Facts usual{{churn_key, "unlimited"},
                             {traffic_key, "one request"},
                             {"protocol", "http/1.1"},
                             {"streams", "1"},
                             {transport_key, "TCP"}};
    return usual;
}

Facts read_facts(const TomlTable& table, const Facts& known) {
    Facts facts;
    TomlTable::Readers readers;
    for (const auto& [key, unused] : known) readers[key] = [&](const Entry& e) { facts[e.key()] = e.text(); };
    table.read(readers);
    return facts;
}

/// Lines of "AMOUNT NAME", or "AMOUNT ± TOLERANCE NAME".
PartBudgets read_parts(const std::string& lines) {
    PartBudgets parts;
    for (std::string_view line : split(lines, "\r\n")) {
        const auto take_number = [&] {
            line = trimmed(line);
            const std::string_view word = line.substr(0, line.find_first_of(" \t"));
            line = trimmed(line.substr(word.size()));
            return parse_number(word, 0, 1e9);
        };
        if (trimmed(line).empty()) continue;
        const double amount = take_number();
        double tolerance = 0;
        for (const std::string_view mark : {"±", "+-"}) {
            if (!line.starts_with(mark)) continue;
            line.remove_prefix(mark.size());
            tolerance = take_number();
        }
        Budget& budget = parts[std::string{line}];
        budget.amount += amount;
        budget.tolerance += tolerance;
    }
    return parts;
}

std::string parts_value(const PartBudgets& parts) {
    std::string lines = "\"\"\"\n";
    for (const auto& [name, budget] : parts) {
        const std::string quoted = toml_string(budget.text() + " " + name);
        lines += "  " + quoted.substr(1, quoted.size() - 2) + "\n";
    }
    return parts.empty() ? "\"\"" : lines + "\"\"\"";
}

Budget parse_amount(std::string_view text, const std::string& ceiling) {
    const auto number = [](std::string_view digits) { return parse_number(digits, 0, largest_budget); };
    if (text.starts_with(ceiling)) {
        text.remove_prefix(ceiling.size());
        if (text.empty()) return {BudgetForm::step, 0};
        if (text[0] == '*') return {BudgetForm::factor, number(text.substr(1))};
        if (text[0] != '+' && text[0] != '-') throw BadValue{""};
        const double sign = text[0] == '+' ? 1 : -1;
        if (text.ends_with('%'))
            return {BudgetForm::factor, 1 + sign * number(text.substr(1, text.size() - 2)) / 100};
        return {BudgetForm::step, sign * number(text.substr(1))};
    }
    if (text.ends_with("*" + ceiling))
        return {BudgetForm::factor, number(text.substr(0, text.size() - 1 - ceiling.size()))};
    return {BudgetForm::absolute, number(text)};
}

Budget read_budget(const std::string& text, Metric metric, const std::string& layer,
                   const std::vector<std::string>& own_rungs) {
    Budget budget = parse_budget(text, own_rungs);
    if (layer == budget.ceiling_rung() && budget.needs_ceiling())
        throw BadValue{"holds " + layer + " against itself, which cannot fail. Give a number."};
    const bool is_cpu_time = metric.is_timing() || metric->unit == Unit::nanoseconds;
    if (is_cpu_time && (budget.form != BudgetForm::factor || budget.tolerance > 0)) {
        throw BadValue{
            "must be a ratio, such as \"1.10 * beast\": times do not carry from one run to the next"};
    }
    return budget;
}

/// With `routes`, it may have a table of its own for each route of a mix.
LayerBudgets read_layer(const Entry& entry, const std::string& name,
                        const std::vector<std::string>& own_rungs,
                        std::map<std::string, LayerBudgets>* routes) {
    LayerBudgets layer;
    TomlTable::Readers readers{{"sites", [&](const Entry& e) {
                                    layer.sites.emplace();
                                    for (const auto& [identity, budget] : read_parts(e.text()))
                                        (*layer.sites)[identity] = budget.amount;
                                }}};
    for (const Metric metric : Metric::all()) {
        if (!metric.is_count() && (!metric->budgeted || routes == nullptr)) continue;
        readers[key_of(metric)] = [&, metric](const Entry& e) {
            layer.metrics[metric] = read_budget(e.text(), metric, name, own_rungs);
            if (metric.is_timing() && layer.metrics[metric].ceiling_rung() != layer.timed_against())
                throw BadValue{"must be written against the same rung as this rung's other timings"};
        };
        if (const std::string key{metric->counting.parts_key}; !key.empty())
            readers[key] = [&, metric](const Entry& e) { layer.parts[metric] = read_parts(e.text()); };
    }
    if (routes != nullptr && name == subject_name()) {
        readers["requests"] = [&](const Entry& e) {
            for (const Entry& route : e.table().entries())
                (*routes)[route.key()] = read_layer(route, name, own_rungs, nullptr);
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
         [&](const Entry& e) { profile.toolchain = read_facts(e.table(), toolchain_facts({}, {}, {})); }}};
    // Any other table is a rung of the user's. The gate knows which there are.
    std::vector<std::string> names = rung_names();
    std::vector<std::string> own_rungs;
    for (const Entry& each : entry.table().entries()) {
        if (each.is_table() && !readers.contains(each.key()) && std::ranges::count(names, each.key()) == 0)
            own_rungs.push_back(each.key());
    }
    names.insert(names.end(), own_rungs.begin(), own_rungs.end());
    for (const std::string& rung : names)
        readers[rung] = [&](const Entry& e) {
            profile.layers[e.key()] = read_layer(e, e.key(), own_rungs, &profile.routes);
        };
    entry.table().read(readers);
    if (!profile.workload.empty()) profile.workload.insert(usual_facts().begin(), usual_facts().end());
    return profile;
}

std::string with_layer(std::string text, const fs::path& file, const std::vector<std::string>& path,
                       const LayerBudgets& layer) {
    for (const auto& [metric, budget] : layer.metrics) {
        const bool is_number = !budget.needs_ceiling() && budget.tolerance == 0;
        text = with_value(text, file, path, key_of(metric),
                          is_number ? budget.text() : toml_string(budget.text()));
    }
    for (const auto& [metric, parts] : layer.parts) {
        const std::string key{metric->counting.parts_key};
        if (metric == Metric::allocations_per_request && layer.sites)
            text = with_key_renamed(text, file, path, "sites", key);
        text = with_value(text, file, path, key, parts_value(parts));
    }
    return text;
}

}  // namespace

Budget parse_budget(std::string_view text, std::vector<std::string> rungs) {
    std::string tidy = replace_all(lowered(text), " ", "");
    std::ranges::copy(rung_names(RungRole::ceiling), std::back_inserter(rungs));
    std::string named;
    for (const std::string& name : rungs) {
        if (name.size() > named.size() && tidy.find(lowered(name)) != std::string::npos) named = name;
    }
    if (!named.empty()) tidy.replace(tidy.find(lowered(named)), named.size(), rung_mark);
    for (const auto& [from, to] :
         {std::pair{"±", "~"}, {"+-", "~"}, {"+/-", "~"}, {"×", "*"}, {"x", "*"}, {"times", "*"}}) {
        tidy = replace_all(tidy, from, to);
    }
    try {
        const std::size_t mark = tidy.find('~');
        Budget budget = parse_amount(std::string_view{tidy}.substr(0, mark), rung_mark);
        if (named != Budget{}.ceiling_rung()) budget.ceiling = named;
        if (mark != std::string::npos)
            budget.tolerance = parse_number(tidy.substr(mark + 1), 0, largest_budget);
        return budget;
    } catch (const BadValue&) {
        throw BadValue{fmt::format(
            R"(must be like 9, "9.2 ± 0.3", "beast + 2", "beast + 8%" or "1.10 * beast", not "{}". )"
            "A rung of your own can stand for beast once it has a table in this file.",
            text)};
    }
}

Facts workload_facts(const Conditions& conditions) {
    std::string headers;
    for (const auto& [name, value] : conditions.headers) headers += lowered(name) + ": " + value + "\n";
    // Hashed, for the file is committed and a header may hold a token.
    return {
        {"method", conditions.method},
        {"path", conditions.path},
        {"headers", headers.empty() ? "none" : fingerprint(headers)},
        {"body", conditions.body_bytes == 0 ? "none" : conditions.body_hash},
        {"connections", std::to_string(conditions.connections_asked.value_or(conditions.connections))},
        {"pipeline", std::to_string(conditions.pipeline)},
        {churn_key, conditions.requests_per_connection ? std::to_string(*conditions.requests_per_connection)
                                                       : usual_facts().at(churn_key)},
        {traffic_key, conditions.traffic_hash.value_or(usual_facts().at(traffic_key))},
        {"protocol", std::string{name_of(conditions.protocol)}},
        {"streams", std::to_string(conditions.streams)},
        {transport_key, fmt::format("{}{}", conditions.tls ? "TLS over " : "",
                                    conditions.unix_socket ? "a Unix socket" : "TCP")},
        {"threads", std::to_string(conditions.threads)}};
}

Facts toolchain_facts(const Host& host, const Toolchain& toolchain, const BuildTraits& server) {
    return {{"compiler", server.compiler.empty() ? toolchain.compiler : server.compiler},
            {"clang", server.clang.empty() ? "none" : server.clang},
            {"controls_compiler", toolchain.compiler},
            {"boost", toolchain.boost},
            {"libc", host.libc},
            {"cpu", host.cpu}};
}

std::optional<std::string> first_difference(const Facts& recorded, const Facts& now) {
    for (const auto& [name, was] : recorded) {
        if (name == traffic_key && was != now.at(name))
            return "its requests, weights, variables or login differ";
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
            if (usual_facts().contains(key) && value == usual_facts().at(key) &&
                text.find(key) == std::string::npos)
                continue;
            const bool is_number = key == "connections" || key == "pipeline" || key == "threads";
            set("workload", key, is_number ? value : toml_string(value));
        }
        for (const auto& [key, value] : profile.toolchain) set("toolchain", key, toml_string(value));
        std::vector<std::string> order = rung_names();
        order.insert(std::ranges::find(order, subject_name()), profile.own_rungs.begin(),
                     profile.own_rungs.end());
        for (const std::string& rung : order) {
            if (profile.layers.contains(rung))
                text = with_layer(text, file, {"profiles", profile.name, rung}, profile.layers.at(rung));
        }
        for (const auto& [name, route] : profile.routes)
            text =
                with_layer(text, file, {"profiles", profile.name, subject_name(), "requests", name}, route);
    }
    return text;
}

}  // namespace layerbench
