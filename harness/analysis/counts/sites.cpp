#include "harness/analysis/counts/sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "harness/analysis/statistics.hpp"

namespace layerbench {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(
        parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool is_standard(const Frame& frame) {
    return frame.function.starts_with("std::") || frame.function.starts_with("__") ||
           has_any(frame.file, {"/include/c++/"});
}

/// What lies between asking for memory and getting it.
bool is_plumbing(const Frame& frame) {
    return frame.function.empty() || has_any(frame.function, {"allocate", "operator new", "aligned_new"});
}

/// The innermost frame of a library such as Beast, or else the standard function that the user called.
std::string via(Stack::const_iterator innermost, Stack::const_iterator users) {
    std::string called;
    for (auto at = innermost; at != users; ++at) {
        if (is_plumbing(**at)) continue;
        called = (*at)->function;
        if (!is_standard(**at) && !(*at)->module.starts_with("/usr/lib")) break;
    }
    return replace_all(called, "__cxx11::", "");
}

Site site_in_library(const Stack& stack) {
    for (const Frame* frame : stack) {
        const std::string library = library_name(frame->module);
        if (is_standard(*frame) || library == "libc" || library == "libstdc++" || library == "libc++")
            continue;
        const auto named = std::ranges::find_if(stack, [&](const Frame* each) {
            return each->module == frame->module && !is_plumbing(*each) && !is_standard(*each);
        });
        return {library, named == stack.end() ? "" : (*named)->function};
    }
    return {.location = "unknown", .via = via(stack.begin(), stack.end())};
}

bool same_count(const Site& a, const Site& b) {
    return std::abs(a.allocations_per_request - b.allocations_per_request) < 0.005;
}

/// Drops from both lists, in pairs, the sites that `match`.
template <typename Match>
void cancel(std::vector<Site>& base, std::vector<Site>& head, Match match) {
    std::erase_if(head, [&](const Site& site) {
        const auto twin = std::ranges::find_if(base, [&](const Site& old) { return match(old, site); });
        if (twin == base.end()) return false;
        base.erase(twin);
        return true;
    });
}

}  // namespace

std::string short_name(std::string_view function) {
    const std::string text = replace_all(function, "(anonymous namespace)::", "");
    std::string name;
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (text.compare(at, 8, "operator") == 0) {  // Its symbol is no bracket, and its space ends no type.
            const bool is_call = text.compare(at + 8, 2, "()") == 0;
            const bool is_word = text.compare(at + 8, 1, " ") == 0;
            const std::size_t end = is_call ? at + 10
                                    : is_word
                                        ? at + 9
                                        : std::min(text.size(), text.find_first_not_of("<>=-[]", at + 8));
            if (depth == 0) name.append(text, at, end - at);
            at = end - 1;
        } else if (c == '<' || c == '(' || c == '[') {
            ++depth;
        } else if (c == '>' || c == ')' || c == ']') {
            depth = std::max(0, depth - 1);
        } else if (depth == 0 && c == ' ' && text.compare(at, 6, " const") == 0) {
            at += 5;
        } else if (depth == 0 && c == ' ') {
            const bool name_follows =
                at + 1 < text.size() &&
                (std::isalpha(static_cast<unsigned char>(text[at + 1])) != 0 || text[at + 1] == '_');
            if (name_follows) name.clear();  // What came before was the return type.
        } else if (depth == 0 && (c != '&' || name.ends_with("operator") || name.ends_with("operator&"))) {
            name += c;
        }
    }
    return name;
}

bool is_users(const Frame& frame) {
    if (frame.module.starts_with("/usr/lib") || frame.module.starts_with("/lib") ||
        frame.module.starts_with('[') || is_system_library(frame.module))
        return false;
    if (frame.file.empty())
        return !is_standard(frame) && !frame.function.starts_with("boost::") &&
               !frame.function.starts_with("asio::");
    // The file decides: a lambda that was inlined into a standard function has that function's name.
    return !has_any(frame.file,
                    {"/include/c++/", "/libstdc++-v3/", "/usr/include/", "/usr/lib/", "/usr/local/include/",
                     "/boost/", "/_deps/", "/vcpkg_installed/", "/.conan"});
}

std::string location_of(const Frame& frame, const std::string& root) {
    if (frame.file.empty())
        return fmt::format("{}+{:#x}", frame.module.substr(frame.module.rfind('/') + 1), frame.offset);
    return fmt::format("{}:{}",
                       frame.file.starts_with(root + "/") ? frame.file.substr(root.size() + 1) : frame.file,
                       frame.line);
}

Site site_of(const Stack& stack, const std::string& root) {
    const auto users = std::ranges::find_if(stack, [](const Frame* frame) { return is_users(*frame); });
    if (users == stack.end()) return site_in_library(stack);
    const Frame& frame = **users;
    Site site{location_of(frame, root), frame.function, via(stack.begin(), users)};
    if (frame.is_inlined && users + 1 != stack.end() && is_users(*users[1]))
        site.called_from = location_of(*users[1], root) + " in " + users[1]->function;
    return site;
}

void SiteTally::add(const Site& site, double bytes_each, double times) {
    Site& total =
        sites_.try_emplace({site.location, site.function, site.via, site.called_from}, site).first->second;
    total.allocations_per_request += times;
    total.bytes_per_request += bytes_each * times;
}

std::vector<Site> SiteTally::per_request(unsigned requests) const {
    std::vector<Site> sites;
    for (const auto& [key, total] : sites_) {
        Site& site = sites.emplace_back(total);
        site.allocations_per_request = tidied(site.allocations_per_request / requests);
        site.bytes_per_request = tidied(site.bytes_per_request / requests);
    }
    sort_largest_first(sites, &Site::allocations_per_request);
    return sites;
}

std::string identity_of(const Site& site) {
    const std::string_view place =
        std::string_view{site.location}.substr(0, site.location.find_last_of(":+"));
    const bool has_line = site.location.find("+0x") == std::string::npos;
    const std::string_view file =
        has_line ? place.substr(place.rfind('/') + 1) : "";  // A program's name may change.
    const std::string identity{
        trimmed(fmt::format("{} {}{}{}", file, site.function, site.via.empty() ? "" : " via ", site.via))};
    return identity.empty() ? "unknown" : identity;
}

std::vector<Site> changed_sites(const std::vector<Site>& base, const std::vector<Site>& head) {
    std::vector<Site> gone = base;
    std::vector<Site> changed = head;
    const auto same_identity = [](const Site& a, const Site& b) { return identity_of(a) == identity_of(b); };
    cancel(gone, changed, [&](const Site& a, const Site& b) {
        return same_identity(a, b) && same_count(a, b) && a.location == b.location;
    });
    cancel(gone, changed, [&](const Site& a, const Site& b) {
        return same_identity(a, b) && same_count(a, b) && a.bytes_per_request == b.bytes_per_request;
    });
    cancel(gone, changed,
           [&](const Site& a, const Site& b) { return same_identity(a, b) && same_count(a, b); });
    for (const Site& old : gone) {
        auto now = std::ranges::find_if(changed, [&](const Site& site) { return same_identity(old, site); });
        if (now == changed.end())
            now = changed.insert(changed.end(), {.location = old.location,
                                                 .function = old.function,
                                                 .via = old.via,
                                                 .called_from = old.called_from});
        now->allocations_per_request -= old.allocations_per_request;
        now->bytes_per_request -= old.bytes_per_request;
    }
    std::erase_if(changed, [](const Site& site) { return same_count(site, {}); });
    sort_largest_first(changed, &Site::allocations_per_request);
    return changed;
}

}  // namespace layerbench
