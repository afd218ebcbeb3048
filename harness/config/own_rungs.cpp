#include "harness/config/own_rungs.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "harness/model/rungs.hpp"

namespace layerbench {
namespace {

constexpr std::size_t most_own_rungs = 16;

}  // namespace

void use_command(std::string_view text, ServerSpec& server) {
    if (!text.starts_with(image_prefix)) {
        server.image.name.clear();
        server.command = text;
        return;
    }
    text = trimmed(text.substr(image_prefix.size()));
    if (text.empty()) throw UsageError{"the image's name is empty. Give one, such as shop:1.4."};
    const std::size_t space = std::min(text.find(' '), text.size());
    if (space < text.size() || !server.is_image()) server.command = trimmed(text.substr(space));
    server.image.name = text.substr(0, space);
}

std::pair<std::string, std::string> parse_named_command(std::string_view text) {
    const std::size_t equals = text.find('=');
    const std::string_view name = trimmed(text.substr(0, equals));
    if (equals == std::string_view::npos || name.empty() || name.find('{') != std::string_view::npos ||
        name.find(" -") != std::string_view::npos || trimmed(text.substr(equals + 1)).empty())
        throw BadValue{"must be NAME=CMD, as in 'bare=./hello {port}'"};
    return {std::string{name}, std::string{text.substr(equals + 1)}};
}

void add_rung(RungSpec rung, std::vector<RungSpec>& rungs) {
    const std::string& name = rung.name;
    if (name.empty() || (trimmed(rung.server.command).empty() && rung.server.image.name.empty()))
        throw BadValue{"needs a name and a command or an image"};
    if (toml_key(name) != name || std::isalpha(static_cast<unsigned char>(name[0])) == 0)
        throw BadValue{fmt::format(
            "has the name \"{}\". Start it with a letter, and use letters, digits, - and _ alone.", name)};
    std::vector<std::string> taken = rung_names();
    taken.insert(taken.end(),
                 {"file", "workload", "toolchain"});  // A budgets file has them beside its rungs.
    if (std::ranges::count(taken, lowered(name)) > 0)
        throw BadValue{fmt::format("has the name \"{}\", which layerbench uses. Choose another.", name)};
    if (std::ranges::any_of(rungs,
                            [&](const RungSpec& lower) { return lowered(lower.name) == lowered(name); }))
        throw BadValue{fmt::format("has the name \"{}\" twice. Rename one.", name)};
    if (rungs.size() == most_own_rungs)
        throw BadValue{fmt::format("may be given {} times at most. Join some layers.", most_own_rungs)};
    rungs.push_back(std::move(rung));
}

void check_ceiling(const Profile& profile) {
    std::vector<std::string> known;
    for (const Rung& rung : rungs(profile.load.connection.protocol, true, profile.rung_names())) {
        if (rung.role != RungRole::subject) known.push_back(rung.name);
    }
    if (!profile.ceiling.empty() && std::ranges::count(known, profile.ceiling) == 0)
        throw BadValue{fmt::format("\"{}\" is no rung to compare {} with.{}", profile.ceiling, subject_name(),
                                   suggest(profile.ceiling, known))};
}

ServerSpec server_of_rung(const RungSpec& rung, const Profile& profile) {
    ServerSpec own = rung.server;
    if (!profile.server) return own;
    const ServerSpec& top = *profile.server;
    own.environment.insert(top.environment.begin(), top.environment.end());
    if (own.folder == ServerSpec{}.folder) own.folder = top.folder;
    if (own.setup.empty() && own.teardown.empty())
        std::tie(own.setup, own.teardown) = std::tie(top.setup, top.teardown);
    if (!own.template_file && (own.command + own.setup).find("{config}") != std::string::npos)
        own.template_file = top.template_file;
    if (own.is_image() && own.image.options.empty()) own.image.options = top.image.options;
    if (own.is_image()) own.image.service = top.image.service;
    if (!own.start_timeout) own.start_timeout = top.start_timeout;
    own.build_first = !own.build.empty() && (own.build_first || top.build_first);
    return own;
}

}  // namespace layerbench
