#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/budget.hpp"
#include "harness/model/result.hpp"
#include "harness/system/binary.hpp"
#include "harness/system/files.hpp"

namespace layerbench {

using Facts = std::map<std::string, std::string>;

struct ProfileBudgets {
    std::string name;
    std::optional<fs::path> file;  ///< For a profile that its name alone would not find.
    Facts workload;
    Facts toolchain;
    std::map<std::string, LayerBudgets> layers;
    std::map<std::string, LayerBudgets> routes;  ///< The subject's, for each route of a mix.
    std::vector<std::string> own_rungs;          ///< For writing: the user's, lowest first.
};

/// It may be written against a ceiling, or one of `rungs`. Throws BadValue.
Budget parse_budget(std::string_view text, std::vector<std::string> rungs = {});

/// The one fact of a workload that is known only once the server has been tried.
inline constexpr const char* transport_key = "transport";

/// The request and load that counts depend on, as a budgets file records them.
Facts workload_facts(const Conditions& conditions);

/// What else instruction counts depend on.
Facts toolchain_facts(const Host& host, const Toolchain& toolchain, const BuildTraits& server);

/// The first fact that was recorded and is now different, as `name was "x" and is now "y"`.
std::optional<std::string> first_difference(const Facts& recorded, const Facts& now);

/// In the file's order. `file` names it in errors.
std::vector<ProfileBudgets> parse_budgets(std::string_view text, const fs::path& file);

/// `text` with these profiles' facts and fitted budgets set, and every other byte as it was.
std::string with_budgets(std::string text, const fs::path& file, const std::vector<ProfileBudgets>& profiles);

}  // namespace layerbench
