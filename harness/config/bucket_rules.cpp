#include "harness/config/bucket_rules.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
#include "harness/model/hotspots.hpp"
#include "harness/model/modules.hpp"
#include "harness/system/installation.hpp"

namespace layerbench {
namespace {

constexpr unsigned rules_format = 1;

/// No patterns is no condition.
bool fits(const std::vector<std::string>& patterns, const std::string& text) {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return !text.empty() && ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
           });
}

bool is_library(const fs::path& module) {
    return module.filename().string().find(".so") != std::string::npos;
}

}  // namespace

BucketRules::BucketRules(const std::vector<std::string>& user_files) {
    for (const std::string& file : user_files) read(file);
    users_advice_ = advice_;
    read(bundled_rules());
}

void BucketRules::read(const fs::path& file) {
    using Entry = TomlTable::Entry;
    const auto read_rules = [this](const Entry& entry) {
        for (const TomlTable& table : entry.tables()) {
            Rule& rule = rules_.emplace_back();
            table.read({
                {"bucket", [&](const Entry& e) { rule.bucket = trimmed(e.text()); }},
                {"functions", [&](const Entry& e) { rule.functions = e.texts(); }},
                {"modules", [&](const Entry& e) { rule.modules = e.texts(); }},
                {"advice", [&](const Entry& e) { rule.advice = e.text(); }},
            });
            if (rule.bucket.empty() || (rule.functions.empty() && rule.modules.empty())) {
                throw BadValue{"needs, in every [[rule]], a bucket and either functions or modules"};
            }
            if (rule.bucket == kernel_bucket)
                throw BadValue{
                    "cannot use the bucket \"kernel\", since rules are for user space. Rename it."};
        }
    };
    const auto read_advice = [this](const Entry& entry) {
        for (const Entry& each : entry.table().entries()) advice_.emplace(each.key(), each.text());
    };
    TomlTable::load(file).read(
        {{"format", format_reader(rules_format)}, {"rule", read_rules}, {"advice", read_advice}});
}

const BucketRules::Rule* BucketRules::rule_for(const std::string& function, const fs::path& module) const {
    const auto found = std::ranges::find_if(rules_, [&](const Rule& rule) {
        return fits(rule.functions, function) && fits(rule.modules, module.filename());
    });
    return found == rules_.end() ? nullptr : &*found;
}

std::string BucketRules::bucket_of(const std::string& function, const fs::path& module) const {
    if (const Rule* rule = rule_for(function, module)) return rule->bucket;
    if (is_system_library(module.string()) || (function.empty() && is_library(module)))
        return library_name(module.string());
    return function.empty() ? unknown_bucket : application_bucket;
}

std::string BucketRules::advice_for(const std::string& function, const fs::path& module) const {
    const std::string bucket = bucket_of(function, module);
    if (users_advice_.contains(bucket)) return users_advice_.at(bucket);
    if (const Rule* rule = rule_for(function, module); rule != nullptr && !rule->advice.empty())
        return rule->advice;
    return advice_.contains(bucket) ? advice_.at(bucket) : "";
}

}  // namespace layerbench
