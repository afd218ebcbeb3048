#include "sources.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "../header_text.hpp"

namespace layerbench::probe {

Sources Sources::parse(std::string_view list) {
    constexpr std::array<std::string_view, 9> names{"stalls", "locks",    "dispatch", "operations", "process",
                                                    "heap",   "reactors", "drops",    "custom"};
    if (list == "all") return all();
    Sources sources;
    if (list == "none") return sources;
    do {
        const std::string_view name = take_until(list, ',');
        const auto* found = std::find(names.begin(), names.end(), name);
        if (found == names.end()) {
            std::string message = "\"" + std::string{name} + "\" is not a source. Use all, none, or some of:";
            for (const std::string_view known : names) message.append(" ").append(known);
            throw std::invalid_argument{message};
        }
        sources.add(static_cast<Source>(found - names.begin()));
    } while (!list.empty());
    return sources;
}

}  // namespace layerbench::probe
