#include "harness/measure/profile/call_graph.hpp"

#include <algorithm>
#include <cinttypes>
#include <set>

#include "base/text.hpp"

namespace layerbench {
namespace {

/// The numbers of its module and of its name.
using FunctionId = std::pair<std::string_view, std::string_view>;

struct Executed {
    std::set<std::string_view> files;
    std::map<std::uintptr_t, double> own;
    std::map<std::pair<std::uintptr_t, FunctionId>, double> calls;  ///< With all that they led to.
    std::set<FunctionId> callers;
};

/// Names come as "(7) name" the first time, and then as "(7)".
class NameTable {
public:
    std::string_view take(std::string_view text) {
        const std::string_view number = text.substr(0, text.find(' '));
        if (number.size() < text.size()) names_[number] = text.substr(number.size() + 1);
        return number;
    }

    [[nodiscard]] std::string operator[](std::string_view number) const {
        return names_.contains(number) ? std::string{names_.at(number)} : "";
    }

private:
    std::map<std::string_view, std::string_view> names_;
};

struct CallGraph {
    NameTable modules;
    NameTable files;
    NameTable names;
    std::map<FunctionId, Executed> functions;

    [[nodiscard]] SampledFrame frame_of(const FunctionId& id, std::uintptr_t address) const {
        const std::string name = names[id.second];
        const std::string module = modules[id.first];
        const std::string plain =
            name.starts_with("0x") ? "" : replace_all(short_name(name), "__cxx11::", "");
        return {plain.substr(0, plain.find_first_of(".@")), module, false,
                module.starts_with('/') && !is_system_library(module) ? address : 0};
    }
};

CallGraph read_call_graph(std::string_view dump) {
    CallGraph graph;
    std::string_view module;
    std::string_view file;
    FunctionId current;
    FunctionId callee;
    bool is_call = false;
    for (const std::string_view line : split(dump, "\n")) {
        std::uintptr_t address = 0;
        double cost = 0;
        if (line.starts_with("0x") &&
            std::sscanf(std::string{line}.c_str(), "%" SCNxPTR " %*u %lf", &address, &cost) >= 1) {
            Executed& function = graph.functions[current];
            function.files.insert(file);
            if (!std::exchange(is_call, false)) {
                function.own[address] += cost;
                continue;
            }
            if (callee.first.empty()) callee.first = module;
            function.calls[{address, callee}] += cost;
            graph.functions[std::exchange(callee, {})].callers.insert(current);
            continue;
        }
        const std::string_view key = line.substr(0, line.find('='));
        const std::string_view value = line.substr(std::min(key.size() + 1, line.size()));
        if (key == "ob") module = graph.modules.take(value);
        if (key == "fl" || key == "fi" || key == "fe") file = graph.files.take(value);
        if (key == "fn") current = {module, graph.names.take(value)};
        if (key == "cob") callee.first = graph.modules.take(value);
        if (key == "cfi" || key == "cfl") graph.files.take(value);
        if (key == "cfn") callee.second = graph.names.take(value);
        if (key == "calls") is_call = true;
    }
    return graph;
}

}  // namespace

void add_call_graph(std::string_view dump, const std::function<bool(const Frame&)>& is_own,
                    StackWeights& into) {
    const CallGraph graph = read_call_graph(dump);
    // The user's functions, all that lead to them, and those that nothing calls.
    std::set<FunctionId> payers;
    std::vector<FunctionId> to_visit;
    for (const auto& [id, function] : graph.functions) {
        const SampledFrame frame = graph.frame_of(id, 0);
        const auto holds_own_code = [&](std::string_view number) {
            const std::string file = graph.files[number];
            return is_own(
                {.module = frame.module, .function = frame.function, .file = file == "???" ? "" : file});
        };
        if (function.callers.empty() || std::ranges::any_of(function.files, holds_own_code))
            to_visit.push_back(id);
    }
    while (!to_visit.empty()) {
        const FunctionId id = to_visit.back();
        to_visit.pop_back();
        if (payers.insert(id).second)
            std::ranges::copy(graph.functions.at(id).callers, std::back_inserter(to_visit));
    }
    for (const FunctionId& id : payers) {
        const Executed& function = graph.functions.at(id);
        const SampledFrame frame = graph.frame_of(id, 1);
        const auto at = [&frame](std::uintptr_t address) {
            SampledFrame place = frame;
            if (place.offset != 0) place.offset = address;
            return place;
        };
        for (const auto& [address, cost] : function.own) into[{at(address)}].period += cost;
        for (const auto& [call, cost] : function.calls) {
            if (!payers.contains(call.second))
                into[{graph.frame_of(call.second, 0), at(call.first)}].period += cost;
        }
    }
}

}  // namespace layerbench
