#include "harness/import/import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "harness/config/profile_text.hpp"
#include "harness/import/readers.hpp"
#include "harness/import/variables.hpp"
#include "harness/model/escaping.hpp"

namespace layerbench {
namespace {

constexpr std::size_t longest_unnamed = 48;

std::string so_many(std::uint64_t count, const std::string& noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Takes out of the requests the headers that all of them have.
std::vector<loadgen::Header> take_shared_headers(std::vector<RequestSpec>& requests) {
    std::vector<loadgen::Header> shared = requests.front().headers;
    std::erase_if(shared, [&](const loadgen::Header& header) {
        return std::ranges::any_of(requests, [&](const RequestSpec& request) {
            const loadgen::Header* own = request.find_header(header.name);
            return own == nullptr || own->value != header.value;
        });
    });
    const RequestSpec all{.headers = shared};
    for (RequestSpec& request : requests)
        std::erase_if(request.headers,
                      [&](const loadgen::Header& own) { return all.find_header(own.name) != nullptr; });
    return shared;
}

/// A route is called by its method and path, unless that is too long for a table.
std::string name_line(const RequestSpec& request, std::set<std::string>& names) {
    const std::string whole = request.method + " " + request.path;
    if (whole.size() <= longest_unnamed) return {};
    const std::string start = whole.substr(0, std::min(whole.find('?'), longest_unnamed)) + "...";
    std::string name = start;
    for (unsigned copy = 2; !names.insert(name).second; ++copy) name = fmt::format("{} ({})", start, copy);
    return "name = " + toml_string(name) + "\n";
}

std::string route_tables(const std::vector<RouteGroup>& routes, std::vector<RequestSpec> requests,
                         bool has_gaps) {
    // A lone [request] sends a secret or an unknown name as it stands. A route encodes the one and refuses
    // the other.
    const bool needs_route =
        has_gaps || (requests[0].path + requests[0].body).find("${") != std::string::npos;
    if (routes.size() == 1 && !needs_route) {
        const int status = routes[0].redirect;
        return "\n[request]\n" + request_lines(requests[0]) +
               (status == 0 ? "" : fmt::format("\n[expect]\nstatus = {}\n", status));
    }
    const std::string shared = header_lines(take_shared_headers(requests));
    std::string text = shared.empty() ? "" : "\n[request]\n" + shared;
    std::set<std::string> names;
    for (std::size_t index = 0; index < routes.size(); ++index) {
        text += fmt::format("\n[[requests]]\n{}{}weight = {}\n", name_line(requests[index], names),
                            request_lines(requests[index]), routes[index].count);
        if (routes[index].redirect != 0) text += fmt::format("expect.status = {}\n", routes[index].redirect);
    }
    return text;
}

std::string left_out_lines(const GroupedRequests& grouped) {
    std::string text;
    for (const auto& [what, left] : grouped.left_out) {
        text += fmt::format("Left out: {} {}{}.\n", so_many(left.count, "request"), what,
                            left.first_line == 0 ? "" : fmt::format(" (first on line {})", left.first_line));
    }
    return text;
}

std::string secret_lines(const std::vector<RequestSpec>& requests) {
    std::set<std::string_view> names;
    for (const RequestSpec& request : requests) {
        for (const std::string_view text : request.texts()) {
            for (const Piece& piece : pieces_of(text)) {
                if (piece.kind == Piece::Kind::secret) names.insert(piece.text);
            }
        }
    }
    std::string text;
    if (!names.empty()) {
        text = fmt::format(
            "Export {}, not encoded; or let a [[session]] log in. They stand for the file's own variables, "
            "and for what looked secret or personal.\n",
            fmt::join(names, ", "));
    }
    if (names.contains("BASIC_AUTH")) text += "Give BASIC_AUTH as user:password. It is sent in base64.\n";
    if (names.contains("OUTPUT_1"))
        text += "OUTPUT_1 is the output of the first $(...), which was not run.\n";
    return text +
           "A secret that looks like any other value is copied, so read the profile before you share it.\n";
}

}  // namespace

Imported import_traffic(const fs::path& file, const std::optional<std::string>& format) {
    ImportInput input{file};
    const std::string name = format.value_or(format_of(input));
    RouteGrouper grouper;
    std::ranges::find(import_formats(), name, &ImportFormat::name)->read(input, grouper);
    const GroupedRequests grouped = std::move(grouper).finish();
    if (grouped.routes.empty()) {
        throw UsageError{
            std::string{trimmed(fmt::format("{} has no request that can be sent again. Give a file with "
                                            "some, or write [[requests]] by hand.\n{}",
                                            input.path().string(), left_out_lines(grouped)))}};
    }
    ImportedVariables variables{grouped.routes};
    std::vector<RequestSpec> requests;
    std::uint64_t taken = 0;
    for (const RouteGroup& route : grouped.routes) {
        requests.push_back(variables.request_for(route));
        taken += route.count;
    }
    const std::string count =
        fmt::format("{} on {}", so_many(taken, "request"), so_many(requests.size(), "route"));
    Imported imported{fmt::format("# Imported: {}.\nformat = 1\n{}{}", count,
                                  variables.lines().empty() ? "" : "\n[variables]\n" + variables.lines(),
                                  route_tables(grouped.routes, requests, !variables.gaps().empty())),
                      fmt::format("Read as {}: {}.\n{}", name, count, left_out_lines(grouped))};
    std::string& summary = imported.summary;
    if (!grouped.hosts.empty())
        summary += fmt::format("Load will go to the profile's server, not to {}.\n",
                               fmt::join(grouped.hosts, " or "));
    if (!grouped.dropped_headers.empty())
        summary += fmt::format("Headers left out, as they belong to the recording: {}.\n",
                               fmt::join(grouped.dropped_headers, ", "));
    for (const std::string& note : grouped.notes) summary += note + "\n";
    for (const std::string& gap : variables.gaps())
        summary += fmt::format("{{{}}} needs values: give them under [variables].\n", gap);
    if (variables.has_sample())
        summary +=
            "A list holds a sample of up to 200 values, which a cache finds easier than all of them. Use a "
            "range or a file if you can.\n";
    if (variables.has_lost_bodies())
        summary += "A route whose bodies are long, or hold a secret, got only its first.\n";
    summary += secret_lines(requests);
    return imported;
}

}  // namespace layerbench
