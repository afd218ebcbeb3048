#include "harness/import/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "harness/import/imported_url.hpp"
#include "harness/import/target_parts.hpp"

namespace layerbench {
namespace {

/// So many paths that differ in one place are taken to have a name there, as in /users/ann.
constexpr std::size_t siblings_of_a_variable = 20;
constexpr std::uint64_t requests_of_an_endpoint = 10;
constexpr std::size_t deepest_variable = 12;

// A profile is to be read: it gets this many routes, and more only if they have a share worth having.
constexpr std::size_t usual_routes = 20;
constexpr std::size_t most_routes = 50;
constexpr double share_worth_a_route = 0.002;

constexpr std::size_t most_bytes_held = std::size_t{16} << 20;
constexpr std::size_t most_numbers_held = 1'500'000;
constexpr std::size_t most_reasons = 30;
constexpr std::size_t most_names_listed = 8;

constexpr const char* too_rare = "on routes too rare to list";

std::size_t bytes_of(const std::vector<loadgen::Header>& headers) {
    std::size_t bytes = 0;
    for (const loadgen::Header& header : headers) bytes += 80 + header.name.size() + header.value.size();
    return bytes;
}

std::size_t bytes_of(const RouteGroup::Sample& sample) {
    return 184 + sample.target.size() + sample.body.size() + bytes_of(sample.headers);
}

std::size_t bytes_without_samples(const std::string& shape, const RouteGroup& group) {
    return 400 + shape.size() + bytes_of(group.first.headers);
}

std::size_t bytes_of(const std::string& shape, const RouteGroup& group) {
    std::size_t bytes = bytes_without_samples(shape, group);
    for (const auto& [lot, sample] : group.samples) bytes += bytes_of(sample);
    return bytes;
}

std::string shape_of(const RequestSpec& request, int redirect) {
    std::string shape = redirect == 0 ? request.method : fmt::format("{} {}", request.method, redirect);
    for (const TargetPart& part : parts_of_target(request.path)) {
        // A placeholder is part of the route, and no value of a variable.
        const bool is_placeholder = part.value.find('{') != std::string_view::npos;
        shape.append("\n")
            .append(part.before)
            .append(is_placeholder       ? std::string{part.value}
                    : part.is_in_query() ? ""
                                         : without_ids(part.value));
    }
    // Bodies with a secret cannot be listed, and must not keep the others from it.
    if (request.body.find("${") != std::string::npos) shape += "\n$";
    // A request before the login is of the same route as one after it. Another site's is not.
    std::set<std::string> headers;
    for (const loadgen::Header& header : request.headers) {
        const std::string name = lowered(header.name);
        if (!holds_secret(header)) headers.insert(name == "host" ? "host: " + header.value : name);
    }
    for (const std::string& header : headers) shape += "\n" + header;
    return shape;
}

/// With a star for each of the path's segments from `first` to `last`. Empty if it has none of those.
std::string with_stars(std::string_view shape, std::size_t first, std::size_t last) {
    std::string wider;
    bool has_any = false;
    for (std::size_t line = 0; !shape.empty(); ++line) {
        const std::string_view part = shape.substr(0, shape.find('\n', 1));
        const bool is_starred = line > first && line - 1 <= last && part.starts_with("\n/") &&
                                part.find('{') == std::string_view::npos;
        wider += is_starred ? "\n/\x01" : part;
        has_any = has_any || is_starred;
        shape.remove_prefix(part.size());
    }
    return has_any ? wider : "";
}

void absorb(RouteGroup& group, RouteGroup other) {
    if (group.count == 0 || other.first_order < group.first_order) {
        group.first = std::move(other.first);
        group.first_order = other.first_order;
        group.redirect = other.redirect;
    }
    group.count += other.count;
    group.samples.merge(other.samples);
    while (group.samples.size() > RouteGrouper::samples_kept)
        group.samples.erase(std::prev(group.samples.end()));
    group.number_at.reset();
    group.numbers = {};
}

bool is_more_frequent(const RouteGroup& a, const RouteGroup& b) {
    return std::pair{b.count, a.first_order} < std::pair{a.count, b.first_order};
}

}  // namespace

void RouteGrouper::note_left_out(const std::string& what, std::uint64_t count, std::size_t line) {
    const bool has_room = result_.left_out.contains(what) || result_.left_out.size() < most_reasons;
    LeftOut& own = result_.left_out[has_room ? what : "for other reasons"];
    if (own.count == 0) own.first_line = line;
    own.count += count;
}

void RouteGrouper::add(SeenRequest seen) {
    RequestSpec& request = seen.request;
    if (const auto obstacle = why_unreplayable(seen)) return leave_out(*obstacle, seen.line);
    if (std::string host = request.path.starts_with('/') ? "" : host_of(request.path);
        !host.empty() && result_.hosts.size() < most_names_listed)
        result_.hosts.insert(std::move(host));
    std::set<std::string> dropped = clean_request(request);
    if (result_.dropped_headers.size() < most_names_listed) result_.dropped_headers.merge(dropped);
    if (seen.status == 304)
        note("Requests that got 304 are sent with no condition, so they get the whole reply.");

    const int redirect = seen.status / 100 == 3 && seen.status != 304 ? seen.status : 0;
    const auto [place, is_new] = groups_.try_emplace(shape_of(request, redirect));
    RouteGroup& group = place->second;
    add_number(group, request.path);
    const std::uint64_t lot = loadgen::scrambled(++added_);
    if (group.samples.size() < samples_kept || lot < group.samples.rbegin()->first) {
        bytes_held_ += bytes_of(
            group.samples[lot] = {added_, std::move(request.path), std::move(request.body), request.headers});
        if (group.samples.size() > samples_kept)
            bytes_held_ -= bytes_of(group.samples.extract(std::prev(group.samples.end())).mapped());
    }
    ++group.count;
    if (is_new) {
        group.first = std::move(request);
        group.first_order = added_;
        group.redirect = redirect;
        bytes_held_ += bytes_without_samples(place->first, group);
    } else if (request.headers.size() > group.first.headers.size()) {
        bytes_held_ -= bytes_without_samples(place->first, group);
        group.first.headers = std::move(request.headers);
        bytes_held_ += bytes_without_samples(place->first, group);
    }
    if (bytes_held_ > most_bytes_held) make_room();
}

/// The last number in the path, or else the first in the query, may come from a range.
void RouteGrouper::add_number(RouteGroup& group, std::string_view target) {
    if (group.count > 0 && !group.number_at) return;
    const std::vector<TargetPart> parts = parts_of_target(target);
    for (std::size_t at = 0; group.count == 0 && at < parts.size(); ++at) {
        if (as_number(parts[at].value) && !(parts[at].is_in_query() && group.number_at)) group.number_at = at;
    }
    const auto number = group.number_at ? as_number(parts[*group.number_at].value) : std::nullopt;
    if (!number) return group.number_at.reset();
    if (++numbers_held_ <= most_numbers_held) group.numbers.push_back(*number);
}

void RouteGrouper::merge_where(std::size_t first, std::size_t last) {
    const bool all_fit = groups_.size() <= most_routes;
    std::unordered_map<std::string, std::vector<Groups::pointer>> families;
    for (auto& entry : groups_) {
        if (std::string wider = with_stars(entry.first, first, last); !wider.empty() && wider != entry.first)
            families[std::move(wider)].push_back(&entry);
    }
    for (auto& [wider, members] : families) {
        if (members.size() < siblings_of_a_variable && !groups_.contains(wider)) continue;
        std::ranges::sort(members, {}, [](Groups::pointer each) { return each->second.count; });
        // Where the profile has room, paths that each come again and again are endpoints, not names.
        if (all_fit && members[members.size() / 2]->second.count >= requests_of_an_endpoint) continue;
        RouteGroup& merged = groups_[wider];
        const std::uint64_t usual =
            members.size() < siblings_of_a_variable ? 1 : members[members.size() / 2]->second.count;
        std::uint64_t all = merged.count;
        for (const Groups::pointer member : members) all += member->second.count;
        for (const Groups::pointer member : members) {
            // One that stands far out is a route of its own, as /users/me is.
            if (member->second.count >= std::max(all / 20, 10 * usual)) continue;
            absorb(merged, std::move(groups_.extract(groups_.find(member->first)).mapped()));
        }
    }
}

void RouteGrouper::merge_siblings() {
    std::size_t deepest = 0;
    for (const auto& [shape, group] : groups_)
        deepest = std::max<std::size_t>(deepest, std::ranges::count(shape, '/'));
    for (std::size_t segment = std::min(deepest, deepest_variable); segment-- > 0;)
        merge_where(segment, segment);
    // Where several segments are names, no two paths need differ in only one.
    for (std::size_t segment = std::min(deepest, deepest_variable); segment-- > 1;)
        merge_where(segment, SIZE_MAX);
}

void RouteGrouper::make_room() {
    merge_siblings();
    std::vector<Groups::pointer> all;
    for (auto& entry : groups_) all.push_back(&entry);
    std::ranges::sort(all, is_more_frequent,
                      [](Groups::pointer each) -> const RouteGroup& { return each->second; });
    bytes_held_ = 0;
    for (const Groups::pointer entry : all) {
        RouteGroup& group = entry->second;
        while (group.samples.size() > 1 && bytes_of(entry->first, group) > most_bytes_held / 32)
            group.samples.erase(std::prev(group.samples.end()));
        if (bytes_held_ < most_bytes_held * 3 / 4) {
            bytes_held_ += bytes_of(entry->first, group);
        } else {
            note_left_out(too_rare, group.count);
            groups_.erase(groups_.find(entry->first));
        }
    }
}

GroupedRequests RouteGrouper::finish() && {
    merge_siblings();
    std::vector<RouteGroup> routes;
    for (auto& [shape, group] : groups_) {
        const auto twin =
            groups_.find(shape.substr(0, shape.find_first_of(" \n")) + shape.substr(shape.find('\n')));
        if (group.redirect != 0 && twin != groups_.end()) {
            note_left_out("that were redirected, where others of their route were served", group.count);
        } else {
            routes.push_back(std::move(group));
        }
    }
    std::ranges::sort(routes, is_more_frequent);
    for (RouteGroup& route : routes) {
        const bool is_worth_it =
            static_cast<double>(route.count) >= share_worth_a_route * static_cast<double>(added_);
        if (result_.routes.size() < (is_worth_it ? most_routes : usual_routes)) {
            result_.routes.push_back(std::move(route));
        } else {
            note_left_out(too_rare, route.count);
        }
    }
    return std::move(result_);
}

}  // namespace layerbench
