#include "harness/config/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "harness/config/routes.hpp"
#include "harness/config/settings.hpp"
#include "harness/config/toml_table.hpp"
#include "harness/config/values.hpp"
#include "harness/model/escaping.hpp"
#include "harness/system/files.hpp"

namespace layerbench {
namespace {

constexpr std::size_t max_points = 64;

const LoadSetting* load_setting_for(const std::string& name) {
    const auto found = load_settings().find(replace_all(name, "-", "_"));
    return found == load_settings().end() ? nullptr : &found->second;
}

bool mentions(const Profile& profile, const std::string& name) {
    std::vector<std::string> texts;
    for (const RouteSpec& route : routes_of(profile)) {
        for (const std::string_view text : route.request.texts()) texts.emplace_back(text);
    }
    for (const auto& dependency : profile.dependencies) texts.push_back(dependency.second.command);
    if (profile.fault) texts.insert(texts.end(), {profile.fault->start, profile.fault->clear});
    if (const auto& server = profile.server; server && !server->running_at) {
        texts.insert(texts.end(), {server->command, server->setup, server->image.name});
        texts.insert(texts.end(), server->image.options.begin(), server->image.options.end());
        for (const auto& variable : server->environment) texts.push_back(variable.second);
        if (server->template_file) texts.push_back(try_read(*server->template_file).value_or(""));
    }
    return std::ranges::any_of(texts, [&](const std::string& text) { return has_placeholder(text, name); });
}

/// Null for an axis that only fills in a `{NAME}`.
const LoadSetting* setting_varied_by(const Axis& axis, const Profile& profile) {
    const LoadSetting* setting = load_setting_for(axis.name);
    return setting != nullptr && setting->is_of_connection && mentions(profile, axis.name) ? nullptr
                                                                                           : setting;
}

void require_effect(const Profile& profile, const Axis& axis) {
    const bool is_setting = setting_varied_by(axis, profile) != nullptr;
    if (axis.name != "threads" && is_setting && mentions(profile, axis.name)) {
        throw UsageError{
            fmt::format("{0} is a load setting, so varying {{{0}}} would change the load as well. Give yours "
                        "another name.",
                        axis.name)};
    }
    const bool reaches_server = axis.name != "threads" || !profile.server || mentions(profile, "threads");
    if (is_setting ? reaches_server : mentions(profile, axis.name)) return;
    std::vector<std::string> known;
    for (const auto& setting : load_settings()) known.push_back(setting.first);
    throw UsageError{fmt::format(
        "varying {0} would change nothing: {{{0}}} is not in the server's command or in the request. Put it "
        "there{1}",
        axis.name, axis.name == "threads" ? "." : ", or name a load setting." + suggest(axis.name, known))};
}

}  // namespace

Axis make_axis(std::string_view name, std::vector<std::string> values) {
    Axis axis{std::string{trimmed(name)}, std::move(values)};
    if (toml_key(axis.name) != axis.name) throw BadValue{"must be named with letters, digits, - and _ alone"};
    const std::set<std::string> taken{"port",   "port2",   "side",    "checkout", "dir",
                                      "config", "bundled", "address", "seq"};
    if (taken.contains(axis.name))
        throw BadValue{
            fmt::format("cannot vary {{{}}}, which layerbench sets. Choose another name.", axis.name)};
    if (axis.values.empty()) throw BadValue{"has no values. Give some, as in 1,2,4."};
    for (const std::string& value : axis.values) {
        if (std::ranges::any_of(value, [](unsigned char c) { return std::iscntrl(c) != 0; }))
            throw BadValue{"has a value with a control character"};
        if (std::ranges::count(axis.values, value) > 1)
            throw BadValue{fmt::format("has the value \"{}\" twice. Use --repeats for more turns.", value)};
        LoadSpec scratch;
        if (const LoadSetting* setting = load_setting_for(axis.name);
            setting != nullptr && !setting->is_of_connection)
            setting->set(scratch, value);
    }
    return axis;
}

Axis parse_axis(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) throw BadValue{"must be NAME=V1,V2, as in connections=1,16,256"};
    std::vector<std::string> values;
    for (const std::string_view value : split(text.substr(equals + 1), ",")) {
        if (!trimmed(value).empty()) values.emplace_back(trimmed(value));
    }
    return make_axis(text.substr(0, equals), std::move(values));
}

std::vector<Profile> points_of(const Profile& profile, const std::vector<Axis>& over) {
    const std::vector<Axis>& axes = over.empty() ? profile.axes : over;
    if (axes.empty() && !profile.fault) {
        throw UsageError{
            "there is nothing to vary. Add --over NAME=V1,V2, or choose a profile with a [sweep], such as "
            "--profile connections."};
    }
    std::vector<Profile> points{profile};
    for (const Axis& axis : axes) {
        if (std::ranges::count(axes, axis.name, &Axis::name) > 1)
            throw UsageError{"--over names " + axis.name + " twice. List its values together."};
        require_effect(profile, axis);
        if (points.size() * axis.values.size() > max_points)
            throw UsageError{fmt::format("a sweep has at most {} points. Use fewer values.", max_points)};
        for (const Profile& earlier : std::exchange(points, {})) {
            for (const std::string& value : axis.values) {
                Profile& point = points.emplace_back(earlier);
                point.point.push_back({axis.name, value});
                if (const LoadSetting* setting = setting_varied_by(axis, profile))
                    parse_option(axis.name, [&] { setting->set(point.load, value); });
            }
        }
    }
    return points;
}

Placeholders variables_of(const Profile& profile) {
    Placeholders values;
    for (const auto* axes : {&profile.inherited_axes, &profile.axes}) {
        for (const Axis& axis : *axes) {
            if (const LoadSetting* setting = load_setting_for(axis.name);
                setting == nullptr || setting->is_of_connection)
                values[axis.name] = axis.values.front();
        }
    }
    for (const Setting& setting : profile.point) values[setting.name] = setting.value;
    return values;
}

Traffic traffic_of(const Profile& profile) {
    const Placeholders values = variables_of(profile);
    Traffic traffic{routes_of(profile), profile.variables};
    for (RouteSpec& route : traffic.routes) {
        RequestSpec& request = route.request;
        request.path = fill_text(request.path, values);
        if (!request.body_is_literal) request.body = fill_text(request.body, values);
        for (auto& header : request.headers) header.value = fill_text(header.value, values);
    }
    return traffic;
}

}  // namespace layerbench
