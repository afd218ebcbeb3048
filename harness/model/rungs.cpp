#include "harness/model/rungs.hpp"

#include <algorithm>

namespace layerbench {

namespace {

const std::vector<Rung>& rung_table() {
    using enum ProtocolKind;
    static const std::vector<Rung> table{
        {.name = "echo", .link = RungLink::bare, .step = "kernel + Asio"},
        {.name = "tls", .link = RungLink::tls_only, .step = "TLS"},
        {.name = "preformatted", .protocols = {http1}, .step = "parser"},
        {.name = "beast",
         .role = RungRole::ceiling,
         .protocols = {http1},
         .step = "serializer",
         .title = "raw Beast"},
        {.name = "beast",
         .role = RungRole::ceiling,
         .protocols = {websocket},
         .step = "WebSocket",
         .title = "raw Beast"},
        {.name = "nghttp2",
         .role = RungRole::ceiling,
         .protocols = {h2, grpc},
         .step = "HTTP/2",
         .title = "raw nghttp2"},
        {.name = "app", .role = RungRole::subject, .step = "app"},
        {.name = "stock", .role = RungRole::reference, .protocols = {http1}},
        {.name = "epoll", .role = RungRole::floor, .link = RungLink::bare},
    };
    return table;
}

bool is_on_ladder(const Rung& rung, ProtocolKind protocol) {
    return rung.protocols.empty() || std::ranges::count(rung.protocols, protocol) > 0;
}

}  // namespace

std::vector<Rung> rungs(ProtocolKind protocol, bool tls, const std::vector<std::string>& own) {
    std::vector<Rung> ladder;
    const auto add = [&](Rung rung) {
        if (!ladder.empty() && !rung.step.empty()) rung.below = ladder.back().name;
        ladder.push_back(std::move(rung));
    };
    for (const Rung& rung : rung_table()) {
        if (!is_on_ladder(rung, protocol) || (rung.link == RungLink::tls_only && !tls)) continue;
        if (rung.role == RungRole::subject) {
            for (const std::string& name : own) add({.name = name, .role = RungRole::own, .step = name});
        }
        add(rung);
    }
    return ladder;
}

bool is_control(const std::string& name) {
    return name != subject_name() && std::ranges::count(rung_table(), name, &Rung::name) > 0;
}

std::vector<std::string> rung_names(std::optional<RungRole> role) {
    std::vector<std::string> names;
    for (const Rung& rung : rung_table()) {
        if (role.value_or(rung.role) == rung.role && std::ranges::count(names, rung.name) == 0)
            names.push_back(rung.name);
    }
    return names;
}

const Rung& ceiling_of(ProtocolKind protocol) {
    return *std::ranges::find_if(rung_table(), [&](const Rung& rung) {
        return rung.role == RungRole::ceiling && is_on_ladder(rung, protocol);
    });
}

const std::string& subject_name() {
    return std::ranges::find(rung_table(), RungRole::subject, &Rung::role)->name;
}

}  // namespace layerbench
