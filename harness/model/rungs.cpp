#include "harness/model/rungs.hpp"

#include <algorithm>

namespace layerbench {

const std::vector<Rung>& rungs() {
    static const std::vector<Rung> table{
        {.name = "echo", .step = "kernel + Asio"},
        {.name = "preformatted", .below = "echo", .step = "parser"},
        {.name = "beast", .role = RungRole::ceiling, .below = "preformatted", .step = "serializer"},
        {.name = "app", .role = RungRole::subject, .below = "beast", .step = "app"},
        {.name = "stock", .role = RungRole::reference},
    };
    return table;
}

const std::string& rung_name(RungRole role) {
    return std::ranges::find(rungs(), role, &Rung::role)->name;
}

}  // namespace layerbench
