#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/system/files.hpp"

namespace layerbench {

/// Which bucket a function belongs in, by its short name and its module.
class BucketRules {
public:
    /// The user's files, whose rules come first, and then the bundled one.
    explicit BucketRules(const std::vector<std::string>& user_files);

    /// `function` is empty where there is no symbol.
    [[nodiscard]] std::string bucket_of(const std::string& function, const fs::path& module) const;
    /// That of the user's files for its bucket, else that of its rule, else the bundled one for its bucket.
    [[nodiscard]] std::string advice_for(const std::string& function, const fs::path& module) const;

private:
    struct Rule {
        std::string bucket;
        std::vector<std::string> functions;
        std::vector<std::string> modules;
        std::string advice;
    };

    void read(const fs::path& file);
    [[nodiscard]] const Rule* rule_for(const std::string& function, const fs::path& module) const;

    std::vector<Rule> rules_;
    std::map<std::string, std::string> advice_;
    std::map<std::string, std::string> users_advice_;
};

}  // namespace layerbench
